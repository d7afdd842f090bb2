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
const DONE = 303;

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

async function wait(r) {
    let round;
    do {
        round = await r.subrequest('/round', r.variables.args);
    } while (round.status === KEEP_WAITING);
    r.return(DONE, '/');
}

async function watch(r) {
    const held = querystring.parse(r.variables.args);
    for (let look = 0; look < LOOKS_PER_ROUND; look++) {
        await sleep(MS_BETWEEN_LOOKS);
        const now = routes.read();
        const servers = routes.serversOf(now, held.model);
        let isOver = !isTaken(held.place) || !isCurrent(held.place);
        isOver = isOver || now.is_closing || !servers.length;
        if (!isOver && !held.refused_by) isOver = replicas.any(r, servers);
        if (!isOver && held.refused_by && look % LOOKS_PER_PROBE === 0) {
            isOver = await replicas.healthy(r, servers, held.refused_by);
        }
        if (isOver) return r.return(200);
    }
    r.return(KEEP_WAITING);
}

export default {enter, leave, wait, watch};
