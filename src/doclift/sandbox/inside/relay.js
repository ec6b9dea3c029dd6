// The twin of relay.py, for an image that has Node and no Python. A shell above it reaps orphans.
const { execFileSync, spawn } = require("child_process");
const { once } = require("events");
const fs = require("fs");
const net = require("net");
const os = require("os");

const HEADER = 9;
const NOTHING = Buffer.alloc(0);
const clients = new Map();
let connections = 0;

function send(kind, number, data = NOTHING, then = undefined) {
  const header = Buffer.alloc(HEADER, kind);
  header.writeUInt32BE(number, 1);
  header.writeUInt32BE(data.length, 5);
  process.stdout.write(Buffer.concat([header, data]), then);
}

// Reads no more until the host has taken the last piece, so that endless output needs no memory.
function passOn(source, kind, number) {
  source.on("data", (data) => {
    source.pause();
    send(kind, number, data, () => source.resume());
  });
}

function receive() {
  let pending = NOTHING;
  process.stdin.on("end", () => process.exit(1));
  process.stdin.on("data", (chunk) => {
    pending = Buffer.concat([pending, chunk]);
    while (pending.length >= HEADER && pending.length >= HEADER + pending.readUInt32BE(5)) {
      const client = clients.get(pending.readUInt32BE(1));
      const data = pending.subarray(HEADER, HEADER + pending.readUInt32BE(5));
      pending = pending.subarray(HEADER + data.length);
      if (client && data.length) client.write(data);
      else if (client) client.end();
    }
  });
}

function carry(client, route) {
  const number = connections++;
  clients.set(number, client);
  client.setNoDelay(true);
  send("c", number, Buffer.from([route]));
  passOn(client, "d", number);
  client.on("error", () => {});
  client.on("end", () => send("d", number));
  client.on("close", () => {
    send("d", number);
    clients.delete(number);
  });
}

// Node's own pipes are sockets, which a command could not open as /dev/stdout.
function makePipe() {
  const path = "/tmp/.output";
  execFileSync("mkfifo", [path]);
  const ends = [fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK), fs.openSync(path, "w")];
  fs.unlinkSync(path);
  return ends;
}

function leftIn(pipe) {
  const data = Buffer.alloc(1 << 20);
  try {
    return data.subarray(0, fs.readSync(pipe, data));
  } catch (empty) {
    return NOTHING;
  }
}

function run(script) {
  const [reader, writer] = makePipe();
  const output = new net.Socket({ fd: reader, writable: false });
  passOn(output, "o", 0);
  const child = spawn("/bin/sh", [script], { stdio: ["ignore", writer, "inherit"], detached: true });
  child.on("exit", (code, signal) => {
    output.removeAllListeners("data");
    send("o", 0, Buffer.concat([output.read() || NOTHING, leftIn(reader)]));
    send("x", signal ? 128 + os.constants.signals[signal] : code, NOTHING, () => process.exit(0));
  });
}

async function main(script, ...ports) {
  process.title = "relay"; // out of the reach of an agent that kills every node by name
  receive();
  for (const [route, port] of ports.entries()) {
    const server = net.createServer({ allowHalfOpen: true }, (client) => carry(client, route));
    await once(server.listen(Number(port), "127.0.0.1"), "listening");
  }
  run(script);
}

main(...process.argv.slice(2));
