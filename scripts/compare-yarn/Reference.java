import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.OutputStream;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.runtime.clusterframework.TaskExecutorProcessUtils;
import org.apache.flink.runtime.jobmanager.JobManagerProcessUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.YARNRunner;
import org.apache.hadoop.mapreduce.TaskType;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.util.UnitsConversionUtil;
import org.apache.hadoop.yarn.util.resource.DominantResourceCalculator;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;
import org.apache.hadoop.yarn.util.resource.Resources;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.SparkSubmit;
import org.apache.spark.deploy.SparkSubmitArguments;
import org.apache.spark.deploy.yarn.Client;
import org.apache.spark.deploy.yarn.ClientArguments;
import org.apache.spark.memory.UnifiedMemoryManager;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.resource.ResourceProfile$;
import org.apache.spark.scheduler.cluster.SchedulerBackendUtils;
import scala.Option;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Prints, for each folder, what Hadoop's, Spark's and Flink's own classes make of it: the containers, or the exception.
 * The jars hold no scheduler, NodeManager or MapReduce AM. Lines marked "by hand" stand in for those, and prove nothing.
 */
public class Reference {
  record Container(long askedMb, int vcores, Long heapMb, Long grantedMb) {}

  private final Path folder;
  private final Map<String, Container> containers = new LinkedHashMap<>();
  private Resource minimum;
  private Resource maximum;
  private Resource step;

  Reference(Path folder) {
    this.folder = folder;
  }

  private static <T> T call(Object target, String name, Class<?> type, Object argument) throws Exception {
    Method method =
        type == null ? target.getClass().getDeclaredMethod(name) : target.getClass().getDeclaredMethod(name, type);
    method.setAccessible(true);
    @SuppressWarnings("unchecked")
    T result = (T) (type == null ? method.invoke(target) : method.invoke(target, argument));
    return result;
  }

  private static Number numberIn(Client client, String name) throws Exception {
    Field field = Client.class.getDeclaredField(name);
    field.setAccessible(true);
    return (Number) field.get(client);
  }

  private static void require(boolean holds, String rule) {
    if (!holds) throw new IllegalStateException(rule);
  }

  private void readCluster() {
    Configuration site = new Configuration(false);
    for (String name : List.of("core-default", "core-site", "yarn-default", "yarn-site")) site.addResource(name + ".xml");
    ResourceUtils.resetResourceTypes(site);
    minimum = ResourceUtils.getResourceTypesMinimumAllocation();
    Resource configured = ResourceUtils.getResourceTypesMaximumAllocation();
    // By hand from here on, but for the reading of values.
    boolean fair = site.getTrimmed(YarnConfiguration.RM_SCHEDULER).endsWith("FairScheduler");
    int least = fair ? 0 : 1;
    require(minimum.getMemorySize() >= least && minimum.getVirtualCores() >= least, "the minimum is too small");
    require(Resources.fitsIn(minimum, configured), "the minimum is above the maximum");
    int nodeMb = site.getInt(YarnConfiguration.NM_PMEM_MB, -1);
    int nodeVcores = site.getInt(YarnConfiguration.NM_VCORES, -1);
    Resource node = Resource.newInstance(nodeMb == -1 ? 8192 : nodeMb, nodeVcores == -1 ? 8 : nodeVcores);
    require(Resources.fitsIn(minimum, node), "the node is under the minimum");
    maximum = Resources.componentwiseMin(configured, node);
    step = fair ? Resource.newInstance(site.getInt("yarn.scheduler.increment-allocation-mb", 1024), 1) : minimum;
  }

  private void ask(String name, long askedMb, int vcores, Long heapMb) {
    Resource ask = Resource.newInstance(askedMb, vcores);
    require(vcores >= 0 && vcores <= maximum.getVirtualCores(), "too many vcores"); // By hand.
    Long grantedMb = new DominantResourceCalculator().normalize(ask, minimum, maximum, step).getMemorySize();
    boolean valid = askedMb >= 0 && askedMb <= maximum.getMemorySize(); // By hand.
    containers.put(name, new Container(askedMb, vcores, heapMb, valid ? grantedMb : null));
  }

  /** The shell splits the options at any white space before the JVM sees them. */
  private static Long heapIn(String options) {
    long heapMb = JobConf.parseMaximumHeapSizeMB(options.replaceAll("\\s+", "  "));
    return heapMb < 0 ? null : heapMb;
  }

  private void askAsMapReduce() throws Exception {
    JobConf job = new JobConf();
    YARNRunner runner = new YARNRunner(job, null, null);
    List<ResourceRequest> requests = call(runner, "generateResourceRequests", null, null);
    List<String> command = call(runner, "setupAMCommand", Configuration.class, job);
    Resource master = requests.get(0).getCapability();
    ask("am", master.getMemorySize(), master.getVirtualCores(), heapIn(String.join(" ", command)));
    for (TaskType type : List.of(TaskType.MAP, TaskType.REDUCE)) {
      String name = type.name().toLowerCase();
      long askedMb = job.getMemoryRequired(type);
      int vcores = job.getInt("mapreduce." + name + ".cpu.vcores", 1);
      for (var typed : ResourceUtils.getRequestedResourcesFromConfig(job, "mapreduce." + name + ".resource.")) {
        // By hand: a typed resource beats the older key.
        String unit = typed.getUnits().isEmpty() ? "Mi" : typed.getUnits();
        if (typed.getName().equals("vcores")) vcores = (int) typed.getValue();
        else askedMb = UnitsConversionUtil.convert(unit, "Mi", typed.getValue());
      }
      ask(name, askedMb, vcores, heapIn(job.getTaskJavaOpts(type)));
    }
  }

  /** The files `environment` and `arguments` hold what bash made of spark-env.sh and of the spark-submit line. */
  private SparkConf submit() throws Exception {
    Map<String, String> environment = new HashMap<>(Map.of("MASTER", "yarn"));
    for (String name : List.of("SPARK_CONF_DIR", "HADOOP_CONF_DIR")) environment.put(name, folder.toString());
    for (String line : Files.readAllLines(folder.resolve("environment"))) {
      String[] pair = line.split("=", 2);
      environment.put(pair[0], pair[1]);
    }
    var words = CollectionConverters.asScala(Files.readAllLines(folder.resolve("arguments"))).toSeq();
    var arguments =
        new SparkSubmitArguments(words, scala.collection.immutable.Map.from(CollectionConverters.asScala(environment)));
    return new SparkSubmit().prepareSubmitEnvironment(arguments, Option.apply(new Configuration(false)))._3();
  }

  private void askAsSpark() throws Exception {
    SparkConf conf = submit();
    Client client = new Client(new ClientArguments(new String[0]), conf, null);
    boolean inCluster = conf.get("spark.submit.deployMode").equals("cluster");
    long masterHeapMb = numberIn(client, "amMemory").longValue();
    long masterMb = masterHeapMb + numberIn(client, "amMemoryOverhead").longValue();
    ask(inCluster ? "spark-driver" : "spark-am", masterMb, numberIn(client, "amCores").intValue(), masterHeapMb);

    // What a SparkContext checks as it starts, in a JVM with the driver's heap.
    conf.validateSettings();
    long driverMb = (Long) conf.get(org.apache.spark.internal.config.package$.MODULE$.DRIVER_MEMORY());
    UnifiedMemoryManager.apply(conf.clone().set("spark.testing.memory", String.valueOf(driverMb << 20)), 1)
        .tungstenMemoryMode();
    SchedulerBackendUtils.getInitialTargetExecutorNumber(conf, 2);
    ResourceProfile$ profiles = ResourceProfile$.MODULE$;
    profiles.clearDefaultProfile();
    ResourceProfile profile = profiles.getOrCreateDefaultProfile(conf);
    profile.maxTasksPerExecutor(conf);

    var executor =
        profiles.getResourcesForClusterManager(
            profile.id(),
            profile.executorResources(),
            numberIn(client, "minMemoryOverhead").longValue(),
            numberIn(client, "executorMemoryOvereadFactor").doubleValue(),
            conf,
            conf.getBoolean("spark.yarn.isPython", false),
            scala.collection.immutable.Map$.MODULE$.empty());
    ask("spark-executor", executor.totalMemMiB(), (Integer) executor.cores().get(), executor.executorMemoryMiB());
  }

  private void askAsFlink() {
    var conf = GlobalConfiguration.loadConfiguration(folder.toString());
    var job =
        JobManagerProcessUtils.processSpecFromConfigWithNewOptionToInterpretLegacyHeap(
            conf, JobManagerOptions.TOTAL_PROCESS_MEMORY);
    long jobHeapMb = job.getJvmHeapMemorySize().getMebiBytes();
    ask("flink-jobmanager", job.getTotalProcessMemorySize().getMebiBytes(), 1, jobHeapMb);
    var task =
        TaskExecutorProcessUtils.processSpecFromConfig(
            TaskExecutorProcessUtils.getConfigurationMapLegacyTaskManagerHeapSizeToConfigOption(
                conf, TaskManagerOptions.TOTAL_PROCESS_MEMORY));
    long taskHeapMb = task.getJvmHeapMemorySize().getMebiBytes();
    int vcores = task.getCpuCores().getValue().intValue();
    ask("flink-taskmanager", task.getTotalProcessMemorySize().getMebiBytes(), vcores, taskHeapMb);
  }

  private Map<String, Object> answer() {
    try {
      readCluster();
      askAsMapReduce();
      if (Files.exists(folder.resolve("arguments"))) askAsSpark();
      if (folder.toString().endsWith("flink")) askAsFlink();
      return Map.of("containers", containers);
    } catch (Exception | AssertionError thrown) {
      Throwable cause = thrown instanceof InvocationTargetException ? thrown.getCause() : thrown;
      return Map.of("exception", cause.toString());
    }
  }

  /** Hadoop parses its defaults anew for every Configuration, so the comparison would spend its time on their prose. */
  private static void writeShortDefaults(Path folder) throws Exception {
    for (String name : List.of("core-default.xml", "yarn-default.xml", "mapred-default.xml")) {
      Configuration all = new Configuration(false);
      all.addResource(name);
      Configuration kept = new Configuration(false);
      for (var entry : all) {
        if (entry.getKey().matches(".*(memory|vcores|opts|allocation|scheduler.class|\\.mb|fs.*file|defaultFS).*"))
          kept.set(entry.getKey(), entry.getValue());
      }
      try (OutputStream out = Files.newOutputStream(folder.resolve(name))) {
        kept.writeXml(out);
      }
    }
  }

  /** Arguments: the folder that holds the cases, then their names. */
  public static void main(String[] args) throws Exception {
    Path work = Path.of(args[0]);
    // In this order they register their files as in a job's client.
    Class.forName(JobConf.class.getName());
    Class.forName(YarnConfiguration.class.getName());
    writeShortDefaults(work);
    org.apache.hadoop.security.UserGroupInformation.setConfiguration(new Configuration());
    List<Object> answers = new ArrayList<>();
    for (String name : List.of(args).subList(1, args.length)) {
      URL[] places = {work.resolve(name).toUri().toURL(), work.toUri().toURL()};
      try (URLClassLoader loader =
          new URLClassLoader(places, Reference.class.getClassLoader()) {
            @Override
            public URL getResource(String resource) {
              return resource.endsWith(".xml") ? findResource(resource) : super.getResource(resource);
            }
          }) {
        Thread.currentThread().setContextClassLoader(loader);
        answers.add(new Reference(work.resolve(name)).answer());
      }
    }
    new ObjectMapper().writeValue(work.resolve("answers.json").toFile(), answers);
    System.exit(0);
  }
}
