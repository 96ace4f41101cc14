// Keeps the packages beside this file from loading modules out of the folders
// above it, which Node would search and no lock covers.
'use strict';
const Module = require('module');
const fs = require('fs');
const path = require('path');

const tree = __dirname + path.sep;
const search = Module._nodeModulePaths;
Module._nodeModulePaths = function (from) {
  const all = search.call(this, from);
  return (path.resolve(from) + path.sep).startsWith(tree) ? all.filter((dir) => dir.startsWith(tree)) : all;
};

// A hook for "import" slows every load, so it is set only where there is something to find.
if (search.call(Module, path.dirname(__dirname)).some((dir) => fs.existsSync(dir))) {
  const treeURL = require('url').pathToFileURL(tree).href;
  const check = (treeURL, specifier, context, found) => {
    const bare = !/^(\.{0,2}\/|file:|[a-z]:\\)/i.test(specifier);
    if (bare && (context.parentURL || '').startsWith(treeURL) && found.url.startsWith('file:') && !found.url.startsWith(treeURL)) {
      const message = `Cannot find package '${specifier}' in the locked tree, imported from ${context.parentURL}`;
      throw Object.assign(new Error(message), { code: 'ERR_MODULE_NOT_FOUND' });
    }
    return found;
  };
  if (Module.registerHooks) {
    Module.registerHooks({ resolve: (s, c, next) => check(treeURL, s, c, next(s, c)) });
  } else if (!Module.register) {
    console.error(`extlock: a node_modules folder lies above ${tree}, and this Node cannot be kept out of it; use Node 18.19 or later`);
    process.exit(1);
  } else if (require('worker_threads').isMainThread) {
    const hook = `export const resolve = async (s, c, next) => (${check})(${JSON.stringify(treeURL)}, s, c, await next(s, c));`;
    Module.register('data:text/javascript,' + encodeURIComponent(hook));
  }
}
