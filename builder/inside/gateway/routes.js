// The routes file, which imgkit replaces at any moment. Read it again after every wait.

import fs from 'fs';

const FILE = '/var/lib/gateway/routes.json';

function stored() {
    try {
        return JSON.parse(fs.readFileSync(FILE, 'utf8'));
    } catch (error) {
        if (error.code === 'ENOENT') return {};
        throw new Error(`cannot read ${FILE}: ${error.message}`);
    }
}

/** The routes, with their defaults, and with the servers as a list. */
function read() {
    const file = stored();
    const servers = file.servers || {};
    return {
        key_hashes: file.key_hashes || [],
        is_closing: file.is_closing,
        hold: Object.assign({seconds: 600, requests: 256}, file.hold),
        servers: Object.keys(servers).map(name => Object.assign(servers[name], {name})),
    };
}

function models(routes) {
    const all = routes.servers.reduce((names, server) => names.concat(server.models), []);
    return all.filter((name, index) => all.indexOf(name) === index);
}

function serversOf(routes, model) {
    return routes.servers.filter(server => server.models.includes(model));
}

/** A server's host and port, with the full name of a Kubernetes Service. */
function addressOf(r, server) {
    return server.address.replace(/\.svc(?=:\d+$)/, `.${r.variables.service_domain}`);
}

export default {read, models, serversOf, addressOf};
