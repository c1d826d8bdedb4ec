// Queries whose answers must be MariaDB's, to the last digit.
import fc from "fast-check";

export const QUERIES =
  `SELECT 1/3*3, 1/3 = 0.3333, 1/3 IN (0.3333, 5), 1/3/3/3, round(1/3, 10), 1/3 + 0e0, round(2.675, 2), round(2.5e0)
SELECT 1e15, 1e14, 1e-16, 0.1e0 + 0.2e0, round(2e0, 2) / 3, truncate(2.999e0, 2), format(1234567.891, 2), round(15, -1)
SELECT 9007199254740993 = '9007199254740992', 'a' = 0, '1x' + 1, -5 MOD 3, 5.5 DIV 2, 5 / 0, NULL <=> NULL, NOT 1 = 2
SELECT 9223372036854775807 + 1
select substr('héllo',2,3), substr('abc',-2), substr('abc',0), substr('abc',-5), substring('abc' from 2 for 1), left('abc',-1), right('abc',9), substring_index('a.b.c','.',-2), substring_index('a.b.c','.',2), locate('b','abcb',3), locate('','a')
select lpad('a',3,'xy'), rpad('abc',2,'x'), lpad('a',3,''), repeat('ab',2), reverse('é1'), trim('  a '), length('é'), char_length('é'), upper('éß'), lower('ÉA'), find_in_set('B','a,b'), find_in_set('b','a,b ')
select cast('12abc' as signed), cast(1.5 as signed), cast(2.5e0 as signed), cast(1000 as decimal(3,1)), cast(1.25e0 as decimal(5,1)), cast(12345 as char(2)), format(2.5e0,0), format(-1234,2), pow(1024,3), sqrt(2), sign(-0.5), floor(-1.5)
select cast('2020-01-02 03:04:05.678' as datetime), cast('2020-01-02' as date) + interval 1 hour, subdate('2020-01-02', 1), date_add('2020-01-02 03:04:05.5', interval 1 day), timestampadd(minute, 5, '2020-01-02'), year('2020-01-02'), from_unixtime(86400, '%Y %M %e %W'), from_unixtime('12')
select max(tenant_name), min(tenant_name), count(distinct lower(tenant_type)), sum(distinct unit_num), avg(distinct unit_num), sum(tenant_name) from dba_ob_tenants
select zone, sum(max_cpu) max_cpu from dba_ob_units group by zone having max_cpu > 4 order by max_cpu
select zone, count(*) from dba_ob_units group by zone having sum(memory_size) > 1 order by count(*) desc, zone limit 1
select unit_id id from dba_ob_units having id > 1004 order by -id
select distinct round(memory_size/1024/1024/1024,1) g from dba_ob_units order by g desc
select t.tenant_name, coalesce(x.g,0) g from dba_ob_tenants t left join (select tenant_id, sum(memory_size)/3 g from dba_ob_units group by tenant_id) x on x.tenant_id=t.tenant_id order by 2,1
select z.zone, x.c from dba_ob_zones z left join (select zone, 1 c from dba_ob_resource_pools p join dba_ob_units u using (resource_pool_id) where name='spare') x on x.zone=z.zone
select e.event, u.zone from dba_ob_rootservice_event_history e join dba_ob_units u on e.value1=u.unit_id
select case status when 'active' then 1 else 0 end s, unit_id between 1002 and '1004' b, tenant_id is not null n, not tenant_id k, tenant_id xor 1 x from dba_ob_units
select group_concat(distinct zone), group_concat(unit_id,':',min_cpu order by min_cpu desc, unit_id separator ''), group_concat(tenant_id) from dba_ob_units
(select unit_id from dba_ob_units order by 1 desc limit 2) union (select id from dba_ob_servers order by id limit 1) order by 1
select sum(mem_assigned)/sum(mem_capacity)*100, avg(cpu_assigned/cpu_capacity), concat(round(avg(cpu_assigned/cpu_capacity)*100,1),'%') from gv$ob_servers
select 18446744073709551615 + 0, -9223372036854775808, 9223372036854775808 - 1, 1.0 * 3, .5, 1., 007, true, null
select 1 in (null, 2), (1,2) = (1,2), (1,null) <> (2,2), 'b' between 'A' and 'C', 'ß' = 's', 'a\\t' < 'a', 'ｱ' = 'ア', 'が' = 'か'
select zone, (select max(unit_id) from dba_ob_units u where u.zone = s.zone) m, min(id) from dba_ob_servers s group by zone
select concat(1e0/3), concat(100000e0*100000*1000000), 1e0/3*1e-10, round(0.1e0,25), concat(1e-7/3)
SELECT 'a' = 'A ', 'é' = 'E', '_' > 'z', 'Abc' LIKE 'a_C', 'a%' LIKE 'a\\%', instr('Hello', 'L'), replace('aA', 'a', 'x'), "x" 'y'
SELECT '2020-01-31' + INTERVAL 1 MONTH, from_unixtime(10/3), timestampdiff(month, '2020-01-31', '2020-02-29'), datediff('2020-03-01', '2020-02-01')
SELECT if(1, 1, 2.50), coalesce(NULL, 1/3, 'a'), greatest(10, '9'), least('a', 'A'), concat('a', NULL), concat_ws('-', 1, NULL, 2.50)
SELECT sum(max_iops), avg(max_iops), sum(min_cpu), avg(min_cpu), count(DISTINCT zone), max(create_time) FROM dba_ob_units
SELECT sum(max_cpu), count(*), group_concat(zone), min(zone) FROM dba_ob_units WHERE 0
SELECT tenant_name FROM dba_ob_tenants ORDER BY 1 DESC
SELECT name, tenant_id FROM dba_ob_resource_pools ORDER BY tenant_id, name LIMIT 1, 2
SELECT tenant_id FROM dba_ob_tenants WHERE tenant_name = 'ECLAIR' OR tenant_id = '1002' OR tenant_name LIKE 'meta$%4'
SELECT zone, svr_ip, max(memory_size), sum(memory_size/1024/1024/1000), avg(unit_id) FROM dba_ob_units GROUP BY zone
SELECT zone, group_concat(DISTINCT svr_ip ORDER BY svr_ip DESC SEPARATOR ';') s, count(1) n FROM gv$ob_units GROUP BY 1 HAVING n > 1
SELECT unit_id FROM gv$ob_units WHERE (svr_ip, svr_port) IN (SELECT DISTINCT svr_ip, svr_port FROM dba_ob_servers WHERE zone = 'Z1')
SELECT tenant_id FROM dba_ob_tenants WHERE tenant_id NOT IN (SELECT tenant_id FROM dba_ob_units)
SELECT s.svr_ip, (SELECT count(*) FROM dba_ob_units u WHERE u.svr_ip = s.svr_ip) n FROM dba_ob_servers s ORDER BY n, 1
SELECT (SELECT zone FROM dba_ob_zones)
SELECT * FROM dba_ob_units RIGHT JOIN dba_ob_tenants USING (tenant_id)
SELECT * FROM dba_ob_zones JOIN dba_ob_servers USING (zone)
SELECT zone FROM dba_ob_units, dba_ob_zones
SELECT zone z, 1 FROM dba_ob_zones UNION SELECT 'Z1', 1.0 UNION ALL SELECT NULL, 2 ORDER BY z
WITH big AS (SELECT memory_size / 7 m FROM dba_ob_units) SELECT m * 7, CASE WHEN m > 1e8 THEN 'big' ELSE m END FROM big
SELECT svr_ip FROM dba_ob_servers WHERE start_service_time = 0 OR create_time > '2020-1-2' AND EXISTS (SELECT 1 FROM dba_ob_zones)
SELECT create_time + 0, date(create_time), date_format(create_time, '%Y/%c %T'), unix_timestamp(create_time) FROM dba_ob_zones`.split(
    "\n",
  );

const atom = fc.constantFrom(
  ..."0 1 -7 3 1024 2.5 0.125 -0.05 1.5e0 NULL '12' '1.5' 'z1' unit_id tenant_id min_cpu memory_size zone".split(" "),
);
const FORMS = `(A + B);(A - B);(A * B);(A / B);(A DIV B);(A % B);(A = B);(A < B);(A AND B);(A IN (B, 1));round(A, 2);round(A);ceil(A);abs(A);truncate(A, 1);ifnull(A, B);concat(A, ':', B);nullif(A, B);if(A, B, 0)`;
const combined = (part) =>
  fc
    .tuple(fc.constantFrom(...FORMS.split(";")), part, part)
    .map(([form, a, b]) => form.replace(/\b[AB]\b/g, (slot) => (slot === "A" ? a : b)));

export function generatedQueries(count: number) {
  const expressions = fc.sample(combined(fc.oneof(atom, combined(atom))), { seed: 6, numRuns: count });
  return expressions.map((expression) => `SELECT ${expression} x FROM dba_ob_units WHERE unit_id IN (1001, 1007)`);
}
