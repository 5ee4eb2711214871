<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>escrow.tests</groupId>
    <artifactId>clients</artifactId>
    <version>1</version>
  </parent>
  <artifactId>spring</artifactId>

  <properties>
    <variant>boot3</variant>
    <boot.version>3.5.7</boot.version>
    <starter.version>2.3.6</starter.version>
  </properties>

  <profiles>
    <profile>
      <id>boot2</id>
      <properties>
        <variant>boot2</variant>
        <boot.version>2.7.18</boot.version>
        <starter.version>2.2.3</starter.version>
      </properties>
    </profile>
    <profile>
      <id>boot3</id>
    </profile>
  </profiles>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.springframework.boot</groupId>
        <artifactId>spring-boot-dependencies</artifactId>
        <version>${boot.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>org.apache.rocketmq</groupId>
      <artifactId>rocketmq-spring-boot-starter</artifactId>
      <version>${starter.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-test</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
