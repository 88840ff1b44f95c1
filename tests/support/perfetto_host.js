// Runs Perfetto's wasm engine under node. The bundle expects to be a web worker: it fetches its
// wasm by synchronous XHR and speaks the RPC protocol over a MessagePort, which here is stdio.
const fs = require('fs');
const path = require('path');
const vm = require('vm');

const bundleFolder = process.argv[2];
const log = (...words) => process.env.PERFETTO_LOG && fs.writeSync(2, words.join(' ') + '\n');

class XMLHttpRequest {
  open(_, url) {
    this.file = path.join(bundleFolder, path.basename(url));
  }
  send() {
    this.status = 200;
    this.response = new Uint8Array(fs.readFileSync(this.file)).buffer;
  }
}

const self = {location: {href: 'http://localhost/engine_bundle.js'}};
const workerGlobals = {
  self,
  XMLHttpRequest,
  WorkerGlobalScope: class {},
  process: undefined,
  crypto: require('crypto').webcrypto,
  console: {log, warn: log, error: log},
};
const bundle = fs.readFileSync(path.join(bundleFolder, 'engine_bundle.js'), 'utf8');
vm.compileFunction(bundle, Object.keys(workerGlobals))(...Object.values(workerGlobals));

setImmediate(() => {
  const port = {postMessage: (bytes) => process.stdout.write(bytes)};
  self.onmessage({data: port});
  process.stdin.on('data', (data) => port.onmessage({data}));
  process.stdin.on('end', () => process.exit(0));
});
