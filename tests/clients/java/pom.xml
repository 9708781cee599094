<?xml version="1.0" encoding="UTF-8"?>
<!-- Only a list of jars: the harness copies them with dependency:copy-dependencies. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>lagtail</groupId>
  <artifactId>test-cluster</artifactId>
  <version>0</version>
  <properties><scala>2.13</scala></properties>
  <dependencies>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_${scala}</artifactId><version>${kafka}</version></dependency>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka-clients</artifactId><version>${kafka}</version></dependency>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka-tools</artifactId><version>${kafka}</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-api</artifactId><version>1.7.36</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>
  </dependencies>
  <profiles>
    <profile>
      <id>clients</id>
      <activation><property><name>kafka</name><value>4.4.0</value></property></activation>
      <dependencies>
        <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka-streams</artifactId><version>${kafka}</version></dependency>
        <dependency><groupId>org.apache.kafka</groupId><artifactId>connect-runtime</artifactId><version>${kafka}</version></dependency>
        <dependency><groupId>org.springframework.kafka</groupId><artifactId>spring-kafka</artifactId><version>4.2.0</version></dependency>
      </dependencies>
    </profile>
    <profile>
      <id>zookeeper-consumer</id>
      <activation><property><name>kafka</name><value>1.1.1</value></property></activation>
      <properties><scala>2.12</scala></properties>
    </profile>
  </profiles>
</project>
