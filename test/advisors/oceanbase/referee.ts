// Runs statements on a made-up cluster with the checks that OceanBase's RootService makes. It shares no code with
// the advisor. A refusal is thrown as its error number.
import { GB } from "./support.js";

const SIZES = ["cpu", "maxCpu", "memory", "logDisk"];
const OPTIONS = { MIN_CPU: "cpu", MAX_CPU: "maxCpu", MEMORY_SIZE: "memory", LOG_DISK_SIZE: "logDisk" };

function refuseIf(condition, code) {
  if (condition) throw code;
}

function sizesIn(options) {
  const pairs = [...options.matchAll(/(\w+) '?([\d.]+)([GM]?)/g)].filter(([, name]) => name in OPTIONS);
  return Object.fromEntries(
    pairs.map(([, name, amount, unit]) => [OPTIONS[name], amount * ({ G: GB, M: GB / 1024 }[unit] ?? 1)]),
  );
}

export class Referee {
  /** `shuffle` puts a list into the order that no view shows. */
  constructor(world, shuffle = (list) => list) {
    Object.assign(this, structuredClone(world), { shuffle });
    this.configs = new Map(this.units.map((unit) => [`c${unit.config}`, { ...unit }]));
    for (const unit of this.units) Object.assign(unit, { config: `c${unit.config}`, pool: `p${unit.pool}` });
  }

  server = (address) => this.servers.find((each) => each.address === address);
  zoneOf = (unit) => this.server(unit.address).zone;
  used = (server, field) =>
    this.units.reduce((sum, unit) => sum + (unit.address === server.address ? unit[field] : 0), 0);
  capacity = (server, field) => (field === "maxCpu" ? (server.cpu * this.hardLimit) / 100 : server[field]);
  hasRoom = (server, size) =>
    SIZES.every((field) => this.used(server, field) + size[field] <= this.capacity(server, field));
  isOpen = (server) => server.status === "ACTIVE" && !server.blockTime;
  holdsOwner = (server, { tenant, pool }) =>
    this.units.some(
      (unit) => unit.address === server.address && (tenant ? unit.tenant === tenant : unit.pool === pool),
    );

  /** Each log stream may be on any of a zone's units, so a zone counts only if all of them are up. */
  serves(tenant) {
    const own = this.units.filter((unit) => unit.tenant === tenant);
    const voters = [...new Set(own.map(this.zoneOf))].filter((zone) => zone !== this.readOnlyZone);
    const isUp = (zone) =>
      own.every((unit) => this.zoneOf(unit) !== zone || this.server(unit.address).status !== "INACTIVE");
    return 2 * voters.filter(isUp).length > voters.length;
  }

  place(zone, unit) {
    const others = this.servers.filter(
      (each) => each.zone === zone && this.isOpen(each) && !this.holdsOwner(each, unit),
    );
    refuseIf(others.length === 0, 4734);
    const candidates = others.filter((each) => this.hasRoom(each, unit));
    refuseIf(candidates.length === 0, 4733);
    const fill = (server, field) => this.used(server, field) / server[field];
    const score = (server) =>
      ["cpu", "memory", "logDisk"].reduce((sum, field) => {
        const weight = candidates.reduce((total, each) => total + fill(each, field), 0);
        return sum + weight * (unit[field] / candidates[0][field]) * (1 - fill(server, field));
      }, 0);
    return candidates.reduce((best, each) => (score(each) > score(best) ? each : best)).address;
  }

  evacuate(address, isSysFirst = true) {
    const rank = ({ tenant }) => (!isSysFirst || tenant === 1 ? 0 : tenant ? 1 : 2);
    const units = this.shuffle(this.units.filter((unit) => unit.address === address)).sort((a, b) => rank(a) - rank(b));
    for (const unit of units) unit.address = this.place(this.zoneOf(unit), unit);
  }

  checkValues(size) {
    refuseIf(size.cpu > size.maxCpu, 1210);
    refuseIf(size.cpu < 1 || size.memory < GB || size.logDisk < 2 * GB, 4659);
  }

  createPool(size, zones, count) {
    this.checkValues(size);
    refuseIf(size.memory < this.floor, 1235);
    for (const zone of zones) {
      refuseIf(this.servers.filter((each) => each.zone === zone && this.isOpen(each)).length < count, 4656);
      for (let made = 0; made < count; made++) this.add(zone, { ...size, tenant: null, pool: "new" });
    }
  }

  add(zone, unit) {
    this.units.push({ ...unit, id: 5000 + this.units.length, address: this.place(zone, unit) });
  }

  resize(units, size) {
    this.checkValues(size);
    const growth = Object.fromEntries(SIZES.map((field) => [field, size[field] - units[0][field]]));
    for (const address of Object.values(growth).some((amount) => amount > 0) ? units.map((unit) => unit.address) : []) {
      const count = units.filter((unit) => unit.address === address).length;
      refuseIf(this.server(address).status !== "ACTIVE", 4179);
      refuseIf(
        !this.hasRoom(this.server(address), Object.fromEntries(SIZES.map((field) => [field, count * growth[field]]))),
        4624,
      );
    }
    refuseIf(growth.memory < 0 && units[0].tenant && this.memstoreFill > (0.9 * size.memory) / units[0].memory, 1235);
    refuseIf(size.memory < this.floor, 1235);
    for (const unit of units) for (const field of SIZES) unit[field] = size[field];
  }

  unitsWhere(field, value, code) {
    const units = this.units.filter((unit) => unit[field] === value);
    refuseIf(units.length === 0, code);
    return units;
  }

  statements = [
    [/^SELECT |^ALTER SYSTEM SET enable_rebalance = false$/, () => {}],
    [/^ALTER SYSTEM SET enable_rereplication = true$/, () => Object.assign(this, { rereplicates: true })],
    [
      /^ALTER SYSTEM MIGRATE UNIT (\d+) DESTINATION '(.+)'$/,
      (id, address) => {
        const [[unit], server] = [this.unitsWhere("id", Number(id), 4018), this.server(address)];
        refuseIf(server.zone !== this.zoneOf(unit) || this.holdsOwner(server, unit), 1235);
        refuseIf(!this.isOpen(server), 4551);
        refuseIf(!this.hasRoom(server, unit), 4624);
        refuseIf(unit.tenant && !this.serves(unit.tenant), "it never ends");
        unit.address = address;
      },
    ],
    [
      /^ALTER SYSTEM DELETE SERVER '(.+)'$/,
      (list) => {
        const addresses = list.split("', '");
        for (const address of addresses) {
          refuseIf(this.server(address).status === "DELETING", 4628);
          const homes = this.units.map((unit) => unit.address);
          this.evacuate(address, false);
          for (const [index, unit] of this.units.entries()) unit.address = homes[index];
        }
        const isStuck = ({ address, tenant }) => addresses.includes(address) && tenant && !this.serves(tenant);
        refuseIf(this.units.some(isStuck) || !this.rereplicates, "it never ends");
        for (const address of addresses) this.server(address).status = "DELETING";
      },
    ],
    [
      /^CREATE RESOURCE UNIT (\w+) (.+)$/,
      (name, options) => {
        refuseIf(this.configs.has(name), 4649);
        this.checkValues(sizesIn(options));
        this.configs.set(name, sizesIn(options));
      },
    ],
    [
      /^ALTER RESOURCE UNIT `?(\w+)`? (.+)$/,
      (name, options) =>
        this.resize(this.unitsWhere("config", name, 4648), { ...this.configs.get(name), ...sizesIn(options) }),
    ],
    [
      /^ALTER RESOURCE POOL `?(\w+)`? UNIT '(\w+)'$/,
      (pool, config) => {
        const units = this.unitsWhere("pool", pool, 4650);
        this.resize(units, this.configs.get(config));
        for (const unit of units) unit.config = config;
      },
    ],
    [
      /^ALTER RESOURCE POOL `?(\w+)`? SPLIT INTO \('(.+)'\) ON \('(.+)'\)$/,
      (pool, names, list) => {
        const [units, zones] = [this.unitsWhere("pool", pool, 4650), list.split("', '")];
        refuseIf(String([...new Set(units.map(this.zoneOf))].sort()) !== String(zones.toSorted()), 1210);
        for (const unit of units) unit.pool = names.split("', '")[zones.indexOf(this.zoneOf(unit))];
      },
    ],
    [
      /^ALTER RESOURCE TENANT `?t(\d+)`? UNIT_NUM (\d+)$/,
      (id, count) => {
        const units = this.unitsWhere("tenant", Number(id), 5157);
        refuseIf(this.frozenTenant === Number(id), 4179);
        for (const zone of new Set(units.map(this.zoneOf))) {
          const here = units.filter((unit) => this.zoneOf(unit) === zone);
          for (let has = here.length; has < count; has++) this.add(zone, here[0]);
        }
      },
    ],
  ];

  /** Blanks are filled in as a DBA would, for this tenant. */
  run(script, tenant) {
    const first = (zone) => this.units.find((unit) => unit.tenant === tenant && (!zone || this.zoneOf(unit) === zone));
    const filled = script
      .replace(/^--.*/gm, "")
      .replace(/<POOL_NAME of pool (\d+)>/g, "p$1")
      .replace(/<POOL_NAME in (\w+)>/g, (_, zone) => first(zone).pool)
      .replace(/<CONFIG_NAME in (\w+)>/g, (_, zone) => first(zone).config)
      .replace("<TENANT_NAME>", `t${tenant}`);
    for (const statement of filled.split(";").flatMap((text) => text.trim() || [])) {
      const [pattern, act] = this.statements.find(([each]) => each.test(statement)) ?? [];
      refuseIf(!pattern, `1064 in ${statement}`);
      act(...pattern.exec(statement).slice(1));
    }
    for (const [, ip] of filled.matchAll(/SVR_IP = '(.+?)'/g)) this.evacuate(`${ip}:2882`);
  }

  /** The error number that `act` ends in, if any. */
  static errorOf(act) {
    try {
      act();
      return undefined;
    } catch (error) {
      if (error instanceof Error) throw error;
      return error;
    }
  }
}
