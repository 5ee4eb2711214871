<?xml version="1.0" encoding="UTF-8"?>
<!-- Fetches the official client of the version in rocketmq.version, and writes its class path to exec.outputFile. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <groupId>escrow.tests</groupId>
  <artifactId>cluster-load</artifactId>
  <version>1</version>

  <dependencies>
    <dependency>
      <groupId>org.apache.rocketmq</groupId>
      <artifactId>rocketmq-client</artifactId>
      <version>${rocketmq.version}</version>
    </dependency>
  </dependencies>

  <build>
    <defaultGoal>exec:exec</defaultGoal>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>exec-maven-plugin</artifactId>
        <version>3.5.0</version>
        <configuration>
          <executable>echo</executable>
          <arguments>
            <classpath/>
          </arguments>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
