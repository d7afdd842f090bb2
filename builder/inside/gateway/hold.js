// Requests that wait for a server.
//
// Each has a place: an empty file, named after its deadline, which every worker can count.
// njs frees memory only when a request ends. So `wait` does not look at the routes itself, but
// starts one short request to `watch` after another.

import fs from 'fs';
import querystring from 'querystring';
import replicas from 'replicas.js';
import routes from 'routes.js';

const PLACES = '/dev/shm/gateway/held';
const MS_BETWEEN_LOOKS = 200;
const LOOKS_PER_PROBE = 5;
const LOOKS_PER_ROUND = 50;
const KEEP_WAITING = 204;
const LOOK_AGAIN = 303;  // nginx.conf turns this into a call of gateway.resume

const deadlineOf = place => parseInt(place, 10);
const isCurrent = place => deadlineOf(place) > Date.now();
const isTaken = place => Boolean(fs.statSync(`${PLACES}/${place}`, {throwIfNoEntry: false}));
const sleep = ms => new Promise(resolve => setTimeout(resolve, ms));

/** Free a place. False if it was free already. */
function leave(place) {
    try {
        fs.unlinkSync(`${PLACES}/${place}`);
        return true;
    } catch (error) {
        return false;
    }
}

/** Take a place, or say why not. A request that is held again keeps its first deadline. */
function enter(r, limits) {
    const v = r.variables;
    const place = v.place || `${Date.now() + limits.seconds * 1000}-${v.request_id}`;
    if (!isCurrent(place)) return 'hold_expired';

    fs.writeFileSync(`${PLACES}/${place}`, '');
    njs.on('exit', () => leave(place));
    if (fs.readdirSync(PLACES).filter(isCurrent).length > limits.requests) {
        leave(place);
        return 'hold_full';
    }
    v.place = place;
    v.waiting_for = querystring.stringify({place, model: v.model, refused_by: v.refused_by});
}

/** Answer once the held request should look for a server again. */
async function wait(r) {
    let round;
    do {
        round = await r.subrequest('/round', r.variables.args);
    } while (round.status === KEEP_WAITING);
    r.return(LOOK_AGAIN, '/');
}

/** Whether a server can take the request now, or there is nothing more to wait for. */
async function isOver(r, held, mayProbe) {
    const now = routes.read();
    const servers = routes.serversOf(now, held.model);
    if (!isTaken(held.place) || !isCurrent(held.place)) return true;
    if (now.is_closing || !servers.length) return true;
    if (!held.refused_by) return replicas.any(r, servers);
    return mayProbe && await replicas.healthy(r, servers, held.refused_by);
}

async function watch(r) {
    const held = querystring.parse(r.variables.args);
    for (let look = 0; look < LOOKS_PER_ROUND; look++) {
        await sleep(MS_BETWEEN_LOOKS);
        if (await isOver(r, held, look % LOOKS_PER_PROBE === 0)) return r.return(200);
    }
    r.return(KEEP_WAITING);
}

export default {enter, leave, wait, watch};
