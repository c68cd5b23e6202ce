// Signs, verifies and resolves cards with @a2a-js/sdk.
import { readFileSync } from "node:fs";
import { AgentCard, generateAgentCardSignature, verifyAgentCardSignature } from "@a2a-js/sdk";
import { DefaultAgentCardResolver } from "@a2a-js/sdk/client";
import { importJWK } from "jose";

console.debug = () => {};

async function run(job) {
  if (job.sign) {
    const sign = generateAgentCardSignature(await importJWK(job.jwk), { alg: job.jwk.alg, kid: job.jwk.kid, typ: "JOSE" });
    const { signatures } = await sign(job.asObject ? AgentCard.fromJSON(job.sign) : job.sign);
    return { ...job.sign, signatures };
  }
  const card = job.verify ?? AgentCard.toJSON(await new DefaultAgentCardResolver().resolve(job.resolve));
  const verify = verifyAgentCardSignature((kid) => importJWK(job.jwks.keys.find((key) => key.kid === kid)));
  return verify(card).then(() => true, () => false);
}

console.log(JSON.stringify(await Promise.all(JSON.parse(readFileSync(0, "utf8")).map(run))));
