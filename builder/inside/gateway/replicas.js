// The choice of a server for a request.

import keys from 'keys.js';
import routes from 'routes.js';

/** One of the servers that have an address, by chance. Math.random repeats in each request. */
function any(r, servers) {
    const open = servers.filter(server => server.address);
    return open[parseInt(r.variables.request_id.slice(0, 8), 16) % open.length];
}

async function isHealthy(r, server) {
    const url = `http://${routes.addressOf(r, server)}${server.health || '/health'}`;
    const key = keys.forServers();
    try {
        const reply = await ngx.fetch(url, {headers: key ? {Authorization: key} : {}});
        return server.health ? reply.ok : reply.status !== 503;
    } catch (error) {
        return false;
    }
}

/** One of the servers that says it is healthy. The one that refused the request is asked last. */
async function healthy(r, servers, refusedBy) {
    const left = servers.filter(server => server.address);
    while (left.length) {
        const server = any(r, left.filter(each => each.name !== refusedBy)) || left[0];
        if (await isHealthy(r, server)) return server;
        left.splice(left.indexOf(server), 1);
    }
}

export default {any, healthy};
