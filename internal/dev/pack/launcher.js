#!/usr/bin/env node
// Starts the extlock binary, which lies in the package for this platform.
"use strict";
const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const path = require("node:path");
const { isatty } = require("node:tty");

const platform = `@extlock/${process.platform}-${process.arch}`;
const { version, optionalDependencies } = require("../package.json");

// Exit code 2 makes a host refuse the call that a hook was asked about. Most others let it through.
function fail(message) {
  console.error(`extlock: ${message}`);
  process.exit(2);
}

function findProgram() {
  if (!optionalDependencies[platform]) fail(`this release has no build for ${process.platform} on ${process.arch}`);
  let manifest;
  try {
    manifest = require.resolve(`${platform}/package.json`);
  } catch {
    fail(`${platform} is not installed. It holds the program, so install extlock again with its optional dependencies.`);
  }
  const found = require(manifest).version;
  if (found !== version) fail(`${platform} is ${found}, and extlock is ${version}. Install both in one version.`);
  return path.join(path.dirname(manifest), "bin", process.platform === "win32" ? "extlock.exe" : "extlock");
}

const child = spawn(findProgram(), process.argv.slice(2), { stdio: "inherit" });
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
  // A terminal sends Ctrl-C to the child as well, and a second one would cut its cleaning up short.
  process.on(signal, () => (signal === "SIGINT" && isatty(0)) || child.kill(signal));
}
child.on("error", (error) => fail(error.message));
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
