// The clients' keys, the servers' key and the TLS key.

import crypto from 'crypto';
import fs from 'fs';
import routes from 'routes.js';

const hash = key => crypto.createHash('sha256').update(key).digest('hex');
const hashes = keys => keys.map(key => (key || '').trim()).filter(Boolean).map(hash);

function isAccepted(r) {
    const env = process.env;
    const clients = hashes((env.IMGKIT_GATEWAY_KEYS || '').split(','))
        .concat(routes.read().key_hashes);
    if (env.IMGKIT_NO_KEY === '1' && !clients.length) return true;

    const accepted = clients.concat(hashes([env.IMGKIT_GATEWAY_API_KEY]));
    const bearer = /^Bearer (.*)/i.exec(r.headersIn.Authorization || '') || [];
    const offered = hashes([bearer[1], r.headersIn['X-Api-Key'], r.headersIn['Api-Key']]);
    return offered.some(each => accepted.includes(each));
}

/** The Authorization header for the servers. nginx leaves an empty one out. */
function forServers() {
    const key = process.env.IMGKIT_SERVER_KEY;
    return key ? `Bearer ${key}` : '';
}

/** The chain and its key, from one read, so that a renewal cannot come between the two. */
function pem() {
    return fs.readFileSync('/dev/shm/gateway/tls.pem', 'utf8');
}

export default {isAccepted, forServers, pem};
