<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>escrow.tests</groupId>
    <artifactId>clients</artifactId>
    <version>1</version>
  </parent>
  <artifactId>java</artifactId>

  <properties>
    <variant>client5</variant>
    <rocketmq.version>5.5.1</rocketmq.version>
    <parallelism>24</parallelism>
  </properties>

  <profiles>
    <profile>
      <id>client4</id>
      <properties>
        <variant>client4</variant>
        <rocketmq.version>4.9.4</rocketmq.version>
      </properties>
    </profile>
    <profile>
      <id>client5</id>
    </profile>
    <!-- The gRPC clients, through their drivers. Of the other tests it takes only the support. -->
    <profile>
      <id>grpc</id>
      <properties>
        <variant>grpc</variant>
        <parallelism>40</parallelism>
      </properties>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <configuration>
              <testIncludes>
                <include>escrow/clients/support/*</include>
                <include>escrow/clients/grpc/*</include>
              </testIncludes>
            </configuration>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.junit</groupId>
        <artifactId>junit-bom</artifactId>
        <version>5.11.4</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <!-- mqadmin, and with it rocketmq-client of the same version. -->
    <dependency>
      <groupId>org.apache.rocketmq</groupId>
      <artifactId>rocketmq-tools</artifactId>
      <version>${rocketmq.version}</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>build-helper-maven-plugin</artifactId>
        <version>3.6.0</version>
        <executions>
          <execution>
            <goals>
              <goal>add-test-source</goal>
            </goals>
            <configuration>
              <sources>
                <source>src/test/${variant}</source>
              </sources>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <systemPropertyVariables>
            <escrow.root>${project.basedir}/../../..</escrow.root>
            <escrow.work>${project.build.directory}/brokers</escrow.work>
            <rocketmq.home.dir>${project.basedir}/src/test/mqadmin-home</rocketmq.home.dir>
            <rocketmq.client.logLevel>WARN</rocketmq.client.logLevel>
            <rocketmq.log.level>warn</rocketmq.log.level>
          </systemPropertyVariables>
          <properties>
            <!-- Most tests wait on a timer, so far more of them run at once than there are cores. -->
            <configurationParameters>
              junit.jupiter.execution.parallel.enabled = true
              junit.jupiter.execution.parallel.mode.default = concurrent
              junit.jupiter.execution.parallel.config.strategy = fixed
              junit.jupiter.execution.parallel.config.fixed.parallelism = ${parallelism}
              junit.jupiter.execution.timeout.default = 4m
            </configurationParameters>
          </properties>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
