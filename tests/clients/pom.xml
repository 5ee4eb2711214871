<?xml version="1.0" encoding="UTF-8"?>
<!-- What the Java and Spring suites share. A profile of each suite picks the client and names the variant. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <groupId>escrow.tests</groupId>
  <artifactId>clients</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <properties>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.assertj</groupId>
      <artifactId>assertj-core</artifactId>
      <version>3.26.3</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.awaitility</groupId>
      <artifactId>awaitility</artifactId>
      <version>4.2.2</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <directory>target/${variant}</directory>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.13.0</version>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.5.2</version>
        <configuration>
          <!-- Clients put their logs and offsets under user.home. The rest spares a small machine. -->
          <argLine>
            "-Duser.home=${project.build.directory}/home" -Xmx1g -XX:+UseSerialGC -XX:TieredStopAtLevel=1
          </argLine>
          <systemPropertyVariables>
            <!-- The default of 3 s includes loading Netty, which takes longer on a busy machine. -->
            <com.rocketmq.remoting.client.connect.timeout>30000</com.rocketmq.remoting.client.connect.timeout>
          </systemPropertyVariables>
          <failIfNoTests>true</failIfNoTests>
          <forkedProcessTimeoutInSeconds>900</forkedProcessTimeoutInSeconds>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
