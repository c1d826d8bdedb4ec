# yaml-language-server: $schema=../schemas/tenants.schema.json
# Two disposable JVMs behind one gateway port, on Debian's default-jdk-headless: ballast apply examples/jvm.yaml --wait
tenants:
  jvm:
    unit: { cpu: 1, memory: 768M }
    units: 2
    parameters: { task_minimum_memory: 128M, task_increment_memory: 128M }
    service:
      memory: 400M # Ballast adds -Xmx320m: heap_percent, 80, of this
      keepData: false
      ports: [admin] # given as PORT_ADMIN
      command: [java, Service.java]
      ready: [bash, -c, 'exec 3<>"/dev/tcp/$HOST/$PORT"']
      # The program travels in this file so that the example needs no other. Yours would be [java, -jar, /opt/app.jar].
      init: [sh, -c, printenv SOURCE > Service.java]
      env:
        SOURCE: |
          import com.sun.management.HotSpotDiagnosticMXBean;
          import com.sun.net.httpserver.HttpServer;
          import java.lang.management.ManagementFactory;
          import java.net.InetSocketAddress;

          public class Service {
            public static void main(String[] arguments) throws Exception {
              var jvm = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
              long heapMb = Long.parseLong(jvm.getVMOption("MaxHeapSize").getValue()) >> 20;
              serve("PORT_ADMIN", "{\"maxHeapMb\": " + heapMb + "}\n");
              serve("PORT", "Hello from unit " + System.getenv("UNIT_ID") + "\n");
            }

            static void serve(String portVariable, String answer) throws Exception {
              int port = Integer.parseInt(System.getenv(portVariable));
              var server = HttpServer.create(new InetSocketAddress(System.getenv("HOST"), port), 0);
              server.createContext("/", exchange -> {
                exchange.sendResponseHeaders(200, answer.length());
                try (var body = exchange.getResponseBody()) {
                  body.write(answer.getBytes());
                }
              });
              server.start();
            }
          }
