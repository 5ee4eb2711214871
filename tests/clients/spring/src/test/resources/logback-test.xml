<?xml version="1.0" encoding="UTF-8"?>
<!-- One listener fails on purpose, and the starter warns of each failure with a stack trace. -->
<configuration>
  <include resource="org/springframework/boot/logging/logback/defaults.xml"/>
  <include resource="org/springframework/boot/logging/logback/console-appender.xml"/>
  <root level="ERROR">
    <appender-ref ref="CONSOLE"/>
  </root>
</configuration>
