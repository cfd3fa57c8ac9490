// Preloaded with `node --require`. The reference MCP server listens on every interface and takes only a port, so this
// keeps it on loopback and prints the port that it got.
const { Server } = require("node:net");

const listen = Server.prototype.listen;

/** @param {...unknown} args */
Server.prototype.listen = function (...args) {
  this.once("listening", () => console.log(`port ${this.address().port}`));
  return listen.call(this, 0, "127.0.0.1", ...args.filter((arg) => typeof arg === "function"));
};
