// Once this is Cline itself, and not `bunx` on the way to it: the commands that it runs get no hook.
if (globalThis.Bun.main.startsWith("/$bunfs/")) {
  process.env.BUN_OPTIONS = process.env.BUN_OPTIONS.replace(/ ?--preload=\S+steadygate\.js/, "");
}
