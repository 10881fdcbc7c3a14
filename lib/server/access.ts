// Who may call: those with the API key, or with no key those who name this machine.
import { createHash, timingSafeEqual } from "node:crypto";
import { type AddressInfo, BlockList, isIP } from "node:net";
import type { FastifyInstance } from "fastify";
import { RequestError } from "./errors.js";

declare module "fastify" {
  interface FastifyRequest {
    /** It has the API key, or none is asked for. */
    isTrusted: boolean;
  }
  interface FastifyContextConfig {
    needsKey?: boolean;
  }
}

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

export function checkKey(app: FastifyInstance, apiKey: string | undefined): void {
  // Digests have one length, so the comparison's time tells nothing.
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  app.decorateRequest("isTrusted", false);
  app.addHook("onRequest", async (request) => {
    const given = /^Bearer +(.+)$/i.exec(request.headers.authorization ?? "")?.[1] ?? "";
    request.isTrusted = apiKey === undefined || timingSafeEqual(digest(given), digest(apiKey));
    if (!request.isTrusted && request.routeOptions.config.needsKey !== false)
      throw new RequestError("invalid_api_key", "Send the server's API key, as Authorization: Bearer KEY");
  });
}

/**
 * A web page can point its own name at 127.0.0.1, and so reach a server that was meant for this machine alone. The
 * browser still sends that name as Host. `ownName` is what the server was told to listen on.
 */
export function checkHost(app: FastifyInstance, ownName: string): void {
  let isOnLoopback = true;
  app.server.once("listening", () => {
    isOnLoopback = isLoopback((app.server.address() as AddressInfo).address);
  });
  app.addHook("onRequest", async ({ headers: { host } }) => {
    // No browser leaves it out.
    if (!isOnLoopback || host === undefined) return;
    const name = host
      .toLowerCase()
      .replace(/\.?(:\d*)?$/, "")
      .replace(/^\[(.*)\]$/, "$1");
    if (isLoopback(name) || /^([\w-]+\.)*localhost$/.test(name) || name === ownName.toLowerCase()) return;
    const advice = "Call it as localhost, or give it an API key (TENSTILE_API_KEY) to take any name";
    const problem = `This server has no API key, and ${JSON.stringify(host.slice(0, 200))} is not its Host`;
    throw new RequestError("foreign_host", `${problem}. ${advice}`);
  });
}

function isLoopback(address: string): boolean {
  const version = isIP(address);
  return version > 0 && LOOPBACK.check(address, version === 4 ? "ipv4" : "ipv6");
}
