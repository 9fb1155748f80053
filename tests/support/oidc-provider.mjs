// node-oidc-provider, set up as Keycloak is for Alfresco: access tokens are JWTs with preferred_username.
// Arguments: the port, and the console's redirect URI.

import { generateKeyPairSync } from "node:crypto";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const [port, redirectUri] = process.argv.slice(2);
const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });

const provider = new Provider(`http://localhost:${port}`, {
  clients: [
    {
      client_id: "pigeonhole",
      client_secret: "secret",
      redirect_uris: [redirectUri],
      grant_types: ["authorization_code", "refresh_token"],
    },
  ],
  jwks: { keys: [{ ...key, kid: "test" }] },
  claims: { openid: ["sub"], profile: ["name"] },
  pkce: { required: () => true },
  findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
  extraTokenClaims: (_, token) => ({ preferred_username: token.accountId }),
  issueRefreshToken: () => true,
  rotateRefreshToken: true,
  features: {
    devInteractions: { enabled: false }, // Its pages load a font from the internet.
    resourceIndicators: {
      defaultResource: () => "urn:alfresco",
      useGrantedResource: () => true,
      getResourceServerInfo: () => ({ scope: "profile", accessTokenFormat: "jwt" }),
    },
  },
});

async function logIn(request, response) {
  const accountId = new URL(request.url, provider.issuer).searchParams.get("user");
  if (!accountId) {
    return response.setHeader("Content-Type", "text/html").end('<form><input name="user" aria-label="Who"></form>');
  }
  const grant = new provider.Grant({ accountId, clientId: "pigeonhole" });
  grant.addOIDCScope("openid profile");
  grant.addResourceScope("urn:alfresco", "profile");
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const answer = provider.callback();
createServer((request, response) => (request.url.startsWith("/interaction/") ? logIn : answer)(request, response)).listen(
  Number(port),
  "127.0.0.1",
);
