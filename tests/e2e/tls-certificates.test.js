// The daemon's certificate: reading it, replacing it, and going without.
import assert from "node:assert/strict";
import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { Authority, openssl, tlsArgs } from "./support/certificates.js";
import { saved } from "./support/cli.js";
import { READY_REQUEST, assertServes } from "./support/connection.js";
import { Daemon, startDaemon } from "./support/daemon.js";
import { suiteScope, temporaryFolder } from "./support/scope.js";
import { connectSecurely, trusting } from "./support/tls.js";
import { waitUntil } from "./support/wait.js";

const pairIn = (folder) => ({ certPath: join(folder, "crt"), keyPath: join(folder, "key") });

function install({ certPath, keyPath }, { cert, key }) {
  writeFileSync(certPath, cert);
  writeFileSync(keyPath, key);
}

describe("a certificate", { concurrency: true }, () => {
  const scope = suiteScope();
  const root = new Authority(scope);
  const issuer = new Authority(scope, root);
  const [first, second] = [issuer.issue(), issuer.issue()];

  async function serving(t, files) {
    const daemon = await startDaemon(t, { args: tlsArgs(files) });
    const server = trusting(t, daemon, root.cert);
    const serial = async () =>
      (await connectSecurely(t, server)).socket.getPeerCertificate().serialNumber;
    const shows = (pair) => waitUntil("it is shown", async () => (await serial()) === pair.serial);
    return { daemon, server, serial, shows };
  }

  it("is replaced when its files are written or renamed, and connections go on", async (t) => {
    const files = pairIn(temporaryFolder(t));
    install(files, first);
    const { server, shows } = await serving(t, files);
    const old = await connectSecurely(t, server);
    install(files, second);
    await shows(second);

    const staged = pairIn(temporaryFolder(t));
    install(staged, first);
    for (const path of Object.keys(files)) renameSync(staged[path], files[path]);
    await shows(first);
    await old.write(READY_REQUEST);
    assert.equal((await old.reply()).status, 200);
  });

  it("is replaced when a link to its folder is swapped", async (t) => {
    const at = join.bind(null, temporaryFolder(t));
    for (const [name, pair] of Object.entries({ current: first, next: second })) {
      mkdirSync(at(pair.serial));
      install(pairIn(at(pair.serial)), pair);
      symlinkSync(pair.serial, at(name));
    }
    const { shows } = await serving(t, pairIn(at("current")));
    renameSync(at("next"), at("current"));
    await shows(second);
  });

  it("is read again on SIGHUP, and kept while the new pair is unusable", async (t) => {
    const files = pairIn(temporaryFolder(t));
    install(files, first);
    const { daemon, serial, shows } = await serving(t, files);
    await daemon.reload(/reloaded the certificate, which is valid until \d{4}-/);

    const halfWritten = { ...second, cert: second.cert.slice(0, -99) };
    const mishaps = [
      ["does not match", () => writeFileSync(files.certPath, second.cert)],
      ["certificate 2 .* incomplete", () => install(files, halfWritten)],
      ["No such file", () => rmSync(files.certPath)],
    ];
    for (const [cause, happen] of mishaps) {
      happen();
      await daemon.reload(new RegExp(`keeping the old certificate: .*${cause}`));
      assert.equal(await serial(), first.serial);
    }
    install(files, second);
    await shows(second);
  });

  it("may be RSA, and share a file from Windows with its key", async (t) => {
    const { cert, keyPath } = issuer.issue({ newKey: ["-newkey", "rsa:2048"] });
    const key = openssl("rsa", "-traditional", "-in", keyPath);
    const both = saved(t, `\ufeff${key}Bag Attributes\n${cert}`.replaceAll("\n", "\r\n"));
    await assertServes((await serving(t, { certPath: both, keyPath: both })).server);
  });

  it("that is out of date is served with a warning", async (t) => {
    const files = issuer.issue({ issued: "2020-03-04 12:00:00" });
    const { daemon, server } = await serving(t, files);
    await daemon.logged(/warning.* expired at 2020-03-06 12:00:\d\d UTC/);
    await assert.rejects(assertServes(server), { code: "CERT_HAS_EXPIRED" });
    install(files, issuer.issue({ issued: "2090-01-02 12:00:00" }));
    await daemon.logged(/warning.* not valid until 2090-01-02/);
  });

  it("that cannot be used stops the start, with the cause", async (t) => {
    const { certPath, keyPath } = first;
    const key = (...args) => ({ keyPath: saved(t, openssl("pkey", "-in", keyPath, ...args)) });
    const cert = (content) => ({ certPath: saved(t, content) });
    const cases = [
      [{ certPath: `${certPath}.old` }, /cannot read \S+\.old: No such file/],
      [{ keyPath: temporaryFolder(t) }, /cannot read \S+: Is a directory/],
      [{ keyPath: second.keyPath }, /the key in \S+ does not match the certificate in/],
      [{ certPath: keyPath, keyPath: certPath }, /\.key holds no certificate/],
      [{ keyPath: certPath }, /\.crt holds no private key/],
      [{ keyPath: saved(t, first.key.slice(0, 100)) }, /the key in \S+ is damaged or incomplete/],
      [key("-aes128", "-passout", "pass:word"), /is encrypted; remove its passphrase/],
      [key("-traditional", "-aes128", "-passout", "pass:word"), /is encrypted/],
      [key("-outform", "DER"), /DER.*not PEM.*openssl pkey/],
      [cert(openssl("x509", "-in", certPath, "-outform", "DER")), /DER.*not PEM.*openssl x509/],
      [cert(Buffer.from(first.cert, "utf16le")), /is not PEM, which is ASCII/],
      [cert(""), /is empty/],
      [cert(issuer.cert + first.cert), /belongs to certificate 2 .* put that one first/],
    ];
    for (const [files, cause] of cases) {
      const daemon = new Daemon(t, { args: tlsArgs({ ...first, ...files }) });
      assert.match(await daemon.startRefused(), cause);
    }
    const misused = (args) => new Daemon(t, { args }).startRefused({}, 2);
    assert.match(await misused(["--tls-cert", certPath]), /both --tls-cert and --tls-key/);
    assert.match(await misused([...tlsArgs(first), "--allow-plain-http"]), /only HTTPS/);
  });

  // The refusal comes before the socket. Past it, an address that no machine has cannot be bound.
  it("or --allow-plain-http is needed beyond loopback", async (t) => {
    const refusal = (listen, args) => new Daemon(t, { listen, args }).startRefused();
    for (const listen of ["0.0.0.0:0", "[::]:0", "192.0.2.1:0", "[::ffff:192.0.2.1]:0"]) {
      assert.match(await refusal(listen), /is beyond loopback.*--tls-cert.*--allow-plain-http/);
    }
    for (const args of [["--allow-plain-http"], tlsArgs(first)]) {
      assert.match(await refusal("192.0.2.1:0", args), /Cannot assign requested address/);
    }
  });
});
