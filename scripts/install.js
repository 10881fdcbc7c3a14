// Builds the addon from source, unless the package carries one that loads on this machine.
async function addonLoads() {
  try {
    (await import("../dist/addon/addon.js")).addon();
    return true;
  } catch {
    return false;
  }
}

if (!(await addonLoads())) await import("./build-native.js");
