import { createCipheriv, createDecipheriv, createHmac, randomBytes, scrypt } from "node:crypto";
import { DatabaseUnavailable } from "../db/errors.ts";

const ALGORITHM = "aes-256-gcm";
const IV_BYTES = 12;
const TAG_BYTES = 16;
const KEY_BYTES = 32;
const STRETCH = { N: 2 ** 15, r: 8, p: 1, maxmem: 64 * 1024 * 1024 };

/** A sealed value: the format's version, which key sealed it, and the IV, tag and ciphertext. */
const SEALED = /sealed:v1:([0-9a-f]{16}):([\w-]+)/g;

const hmac = (key: Buffer, text: string): Buffer => createHmac("sha256", key).update(text).digest();
const idOf = (key: Buffer): string => hmac(key, "key id").toString("hex", 0, 8);

/** To a process that is left with the old key this is an outage: its tasks wait, and none fails. */
export class KeyChanged extends DatabaseUnavailable {
  constructor() {
    super("The encryption key was changed, and this process needs a restart with the new TASKHERD_ENCRYPTION_KEY");
  }
}

/** 64 hex digits are the key itself. Anything else is a passphrase. */
export async function keyOf(text: string, salt: string): Promise<Buffer> {
  if (/^[0-9a-f]{64}$/i.test(text)) return Buffer.from(text, "hex");
  return new Promise((resolve, reject) =>
    scrypt(text.normalize("NFC"), salt, KEY_BYTES, STRETCH, (error, key) => (error ? reject(error) : resolve(key))),
  );
}

/** Seals with the current key, and opens what it or the previous one sealed. */
export class Cipher {
  readonly #key: Buffer;
  readonly #keyId: string;
  readonly #keys: Map<string, Buffer>;

  constructor(key: Buffer, previous: Buffer = key) {
    this.#key = key;
    this.#keyId = idOf(key);
    this.#keys = new Map([previous, key].map((each) => [idOf(each), each]));
  }

  /** Store the result in a column of type `sealed`, or anywhere inside a `sealed_json`, so that rotation finds it. */
  seal(text: string): string {
    const iv = randomBytes(IV_BYTES);
    const cipher = createCipheriv(ALGORITHM, this.#key, iv);
    const encrypted = Buffer.concat([cipher.update(text, "utf8"), cipher.final()]);
    return `sealed:v1:${this.#keyId}:${Buffer.concat([iv, cipher.getAuthTag(), encrypted]).toString("base64url")}`;
  }

  open(sealed: string): string {
    const { key, bytes } = this.#parse(sealed);
    if (!key) throw new KeyChanged();
    const decipher = createDecipheriv(ALGORITHM, key, bytes.subarray(0, IV_BYTES), { authTagLength: TAG_BYTES });
    decipher.setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
    return Buffer.concat([decipher.update(bytes.subarray(IV_BYTES + TAG_BYTES)), decipher.final()]).toString("utf8");
  }

  canOpen(sealed: string): boolean {
    return this.#parse(sealed).key !== undefined;
  }

  /** The text, with each value in it that the previous key sealed now sealed by the current one. */
  reseal(text: string): string {
    return text.replace(SEALED, (sealed, keyId) =>
      keyId !== this.#keyId && this.#keys.has(keyId) ? this.seal(this.open(sealed)) : sealed,
    );
  }

  /** The same for the same text, and unguessable without the key. It changes when the key does. */
  sign(text: string): string {
    return hmac(hmac(this.#key, "signing"), text).toString("hex");
  }

  #parse(sealed: string): { key: Buffer | undefined; bytes: Buffer } {
    const [[, keyId = "", body = ""] = []] = sealed.matchAll(SEALED);
    return { key: this.#keys.get(keyId), bytes: Buffer.from(body, "base64url") };
  }
}
