// A kafkajs group member: node member.mjs BROKER GROUP TOPIC CLIENT_ID [SESSION_MILLIS RECORD_MILLIS].
import process from "node:process";
import { setTimeout } from "node:timers/promises";
import { Kafka } from "kafkajs";

/** @type {string[]} */
const [broker, groupId, topic, clientId, sessionMillis = "30000", recordMillis = "0"] = process.argv.slice(2);
const consumer = new Kafka({ clientId, brokers: [broker] }).consumer({
  groupId,
  sessionTimeout: Number(sessionMillis),
  heartbeatInterval: 300,
  maxWaitTimeInMs: 200,
});
await consumer.connect();
await consumer.subscribe({ topic, fromBeginning: true });
await consumer.run({ eachMessage: () => setTimeout(Number(recordMillis)) });
