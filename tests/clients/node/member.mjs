// A kafkajs group member: node member.mjs BROKER GROUP TOPIC CLIENT_ID.
import process from "node:process";
import { Kafka } from "kafkajs";

/** @type {string[]} */
const [broker, groupId, topic, clientId] = process.argv.slice(2);
const consumer = new Kafka({ clientId, brokers: [broker] }).consumer({
  groupId,
  heartbeatInterval: 300,
  maxWaitTimeInMs: 200,
});
await consumer.connect();
await consumer.subscribe({ topic, fromBeginning: true });
await consumer.run({ eachMessage: async () => {} });
