<?xml version="1.0" encoding="UTF-8"?>
<!-- mqadmin 4.9 does not start without this file. -->
<configuration>
  <root level="OFF"/>
</configuration>
