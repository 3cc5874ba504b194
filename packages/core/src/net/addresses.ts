import ipaddr from "ipaddr.js";

const GLOBAL_UNICAST = ipaddr.IPv6.parseCIDR("2000::/3");
const NAT64 = ipaddr.IPv6.parseCIDR("64:ff9b::/96");
/** Azure serves each machine's configuration from this address, which lies in a public range. */
const AZURE_HOST = "168.63.129.16";

/** Whether an IP address belongs to the open internet. An IPv4 address inside an IPv6 one is judged as IPv4. */
export function isPublicAddress(address: string): boolean {
  const ip = ipaddr.process(address);
  if (ip instanceof ipaddr.IPv4) return ip.range() === "unicast" && ip.toString() !== AZURE_HOST;
  if (ip.match(NAT64)) return isPublicAddress(ip.toByteArray().slice(12).join("."));
  return ip.match(GLOBAL_UNICAST) && ip.range() === "unicast";
}

/** One spelling for each host: no brackets, capitals or final dot, and addresses in their shortest form. */
export function canonicalHost(host: string): string {
  const bare = host.toLowerCase().replace(/^\[|\]$|\.$/g, "");
  return ipaddr.isValid(bare) ? ipaddr.process(bare).toString() : bare;
}

export const portOf = (url: { port: string; protocol: string }): number =>
  Number(url.port || (url.protocol === "https:" ? 443 : 80));
