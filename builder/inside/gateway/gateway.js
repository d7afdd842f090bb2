// The gateway's routes, and a request's way to a server.
// Debian 12 has njs 0.7.9, which lacks destructuring, spread, for...of and named exports.

import querystring from 'querystring';
import body from 'body.js';
import errors from 'errors.js';
import hold from 'hold.js';
import keys from 'keys.js';
import replicas from 'replicas.js';
import routes from 'routes.js';

const INFERENCE = [
    '/v1/chat/completions', '/v1/completions', '/v1/embeddings', '/v1/responses',
    '/v1/audio/transcriptions', '/v1/audio/translations', '/v1/audio/speech',
    '/v1/messages', '/v1/messages/count_tokens',
    '/v1/rerank', '/v2/rerank', '/rerank',
];
// nginx allows ten redirects. Each try of a server, and each hold, takes two.
const MOST_TRIES = 5;
const UNAVAILABLE = {
    closing: 'The gateway is restarting.',
    hold_expired: 'No server for this model was ready in time.',
    hold_full: 'Too many requests are waiting for a server.',
    server_unavailable: 'The server is not taking requests.',
};

const unavailable = (r, code) => errors.send(r, 503, code, `${UNAVAILABLE[code]} Try again soon.`);
const json = (r, value) => r.return(200, JSON.stringify(value) + '\n');
const card = id => ({id, object: 'model', created: 0, owned_by: 'imgkit'});

/** The route for the path as it was sent. nginx's own $uri has `..` and `//` resolved. */
function match(r) {
    const path = r.variables.request_uri.split('?')[0];
    if (INFERENCE.includes(path)) return {name: path, method: 'POST', handler: infer};
    if (path === '/v1/models') return {name: path, method: 'GET', handler: listModels};
    if (path === '/metrics') return {name: path, method: 'GET', handler: showMetrics};

    const parts = /^(\/v1\/models|\/metrics)\/(.+)/.exec(path);
    if (!parts) return undefined;
    const handler = parts[1] === '/metrics' ? showMetrics : showModel;
    const id = querystring.unescape(parts[2].replace(/\+/g, '%2B'));
    return {name: `${parts[1]}/*`, method: 'GET', handler, id};
}

/** Whether the request has a key. nginx lets it in only for "yes". */
function admit(r) {
    try {
        r.variables.route = (match(r) || {name: ''}).name;  // the log repeats no client's text
        return keys.isAccepted(r) ? 'yes' : 'no';
    } catch (error) {
        r.variables.error = String(error);
        return 'unknown';
    }
}

function handle(r) {
    const route = match(r);
    if (!route) return errors.send(r, 404);
    if (route.method !== (r.method === 'HEAD' ? 'GET' : r.method)) {
        r.headersOut.Allow = route.method;
        return errors.send(r, 405);
    }
    const now = routes.read();
    return now.is_closing ? unavailable(r, 'closing') : route.handler(r, now, route.id);
}

function listModels(r, now) {
    json(r, {object: 'list', data: routes.models(now).map(card)});
}

function showModel(r, now, id) {
    if (!routes.models(now).includes(id)) return noSuchModel(r, now);
    r.variables.model = id;
    json(r, card(id));
}

function noSuchModel(r, now) {
    const known = routes.models(now).join(', ') || 'none';
    errors.send(r, 404, 'model_not_found', `That model does not exist. The models are: ${known}.`);
}

function showMetrics(r, now, name) {
    const server = now.servers.find(each => each.name === name);
    if (!server) {
        const known = now.servers.map(each => `/metrics/${each.name}`).join(', ') || 'none';
        return errors.send(r, 404, 'unknown_route', `Each server has its own metrics: ${known}.`);
    }
    return server.address ? pass(r, server, '@metrics') : unavailable(r, 'server_unavailable');
}

async function infer(r, now) {
    if (r.variables.request_body_file) return errors.send(r, 413, '', 'The chunks are too small.');
    const model = await body.modelOf(r);
    if (model === undefined) {
        const message = "The body must be a JSON object, or a form, with a string in 'model'.";
        return errors.send(r, 400, 'model_required', message);
    }
    if (!routes.serversOf(now, model).length) return noSuchModel(r, now);
    r.variables.model = model;
    return dispatch(r);
}

/** Pass the request to a server of its model, or hold it. */
async function dispatch(r) {
    const v = r.variables;
    v.tries = Number(v.tries) + 1;
    if (v.tries > MOST_TRIES) return unavailable(r, 'server_unavailable');

    // Once a server has refused the request, only one that says it is healthy gets it.
    let healthy;
    if (v.refused_by) {
        healthy = await replicas.healthy(r, routes.serversOf(routes.read(), v.model), v.refused_by);
    }
    const now = routes.read();
    const servers = routes.serversOf(now, v.model);
    if (now.is_closing) return unavailable(r, 'closing');
    if (!servers.length) return noSuchModel(r, now);

    const server = v.refused_by
        ? healthy && servers.find(each => each.address === healthy.address)
        : replicas.any(r, servers);
    if (server) return pass(r, server, healthy ? '@healthy_server' : '@server');

    v.server = '';
    const refusal = hold.enter(r, now.hold);
    return refusal ? unavailable(r, refusal) : r.internalRedirect('@hold');
}

function pass(r, server, location) {
    r.variables.server = server.name;
    r.variables.address = routes.addressOf(r, server);
    r.variables.authorization = keys.forServers();
    r.internalRedirect(location);
}

/** A try has failed. The request is repeated only if the server cannot have begun on it. */
function retry(r) {
    const last = name => Number((r.variables[name] || '').split(/[,:]/).pop());
    const status = last('upstream_status');
    if (last('upstream_bytes_sent') && status !== 503) return errors.send(r, status || 502);
    r.variables.refused_by = r.variables.server;
    return dispatch(r);
}

/** A hold has ended. Only a gateway that is stopping takes a request's place away. */
function resume(r) {
    return hold.leave(r.variables.place) ? dispatch(r) : unavailable(r, 'closing');
}

export default {
    admit,
    handle: errors.guarded(handle),
    retry: errors.guarded(retry),
    resume: errors.guarded(resume),
    wait: hold.wait,
    watch: hold.watch,
    explain: errors.explain,
    pem: keys.pem,
};
