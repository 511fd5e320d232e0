// Labels over the gateway's WebSocket. The same code runs in a browser.
//
// With `stream-tagger web` running: node examples/stream.mjs [URL]
// Node 20 needs --experimental-websocket before the file's name.

const url = globalThis.process?.argv[2] ?? "ws://localhost:8080/v1/stream";
const socket = new WebSocket(url);
await new Promise((resolve, reject) => {
  socket.onopen = resolve;
  socket.onerror = () => reject(new Error("cannot connect to the gateway"));
});

// Every message gets one reply, in order, so a queue is enough to pair them.
const waiting = [];
socket.onmessage = ({ data }) => {
  const reply = JSON.parse(data);
  const { resolve, reject } = waiting.shift();
  if (reply?.error) reject(new Error(reply.error));
  else resolve(reply);
};
socket.onclose = () => waiting.forEach(({ reject }) => reject(new Error("the socket closed")));

function tag(event) {
  socket.send(JSON.stringify(event));
  return new Promise((resolve, reject) => waiting.push({ resolve, reject }));
}

// Events that name no conversation belong to this socket's own.
for (const [bot, caller] of [
  ["Shall I send another one?", "yes please"],
  ["It is on its way.", "when will it arrive"],
]) {
  await tag({ speaker: "bot", text: bot, context_only: true });
  const label = await tag({ speaker: "caller", text: caller });
  console.log(`${caller}: ${label.group}, answer ${label.answer?.value ?? "none"}`);
}
socket.close();
