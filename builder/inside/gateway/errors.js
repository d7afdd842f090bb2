// Errors in OpenAI's shape.

// What nginx refuses by itself, as a code and a message.
const BY_STATUS = {
    400: ['bad_request', 'The request is not valid HTTP.'],
    401: ['invalid_api_key', "The key is missing or wrong. Send 'Authorization: Bearer KEY'."],
    404: ['unknown_route', 'The gateway has no such route.'],
    405: ['method_not_allowed', 'This route does not take that method.'],
    413: ['request_too_large', 'The body is over the limit of LIMIT bytes.'],
    414: ['uri_too_long', 'The URL is too long.'],
    431: ['headers_too_large', 'The headers are too large.'],
    501: ['bad_request', 'The gateway does not know that transfer encoding.'],
    502: ['server_failed', 'The server gave no answer.'],
    504: ['server_timeout', 'The server did not answer in time.'],
    505: ['bad_request', 'The gateway speaks HTTP/1.1.'],
};
const UNEXPECTED = ['internal_error', 'The gateway could not handle the request.'];
const NOT_TLS = ['tls_required', 'This port takes only https://.'];
const RETRY_SECONDS = '5';

function body(r, status, code, message) {
    const type = status < 500 ? 'invalid_request_error' : 'server_error';
    r.variables.error = r.variables.error || code;
    if (status === 401) r.headersOut['WWW-Authenticate'] = 'Bearer';
    if (status === 503) r.headersOut['Retry-After'] = RETRY_SECONDS;
    return JSON.stringify({error: {message, type, param: null, code}}) + '\n';
}

/** Answer with an error. With no code, it is the usual one for the status. */
function send(r, status, code, message) {
    const usual = BY_STATUS[status] || UNEXPECTED;
    r.return(status, body(r, status, code || usual[0], message || usual[1]));
}

/** The body for an error that nginx has raised. */
function explain(r) {
    const status = Number(r.variables.status);
    const isPlain = status === 400 && r.variables.args === 'plain';
    const known = isPlain ? NOT_TLS : BY_STATUS[status] || UNEXPECTED;
    return body(r, status, known[0], known[1].replace('LIMIT', r.variables.max_body));
}

/** Wrap a handler, so that an exception gets an answer and a reason in the log. */
function guarded(handler) {
    return async function (r) {
        try {
            await handler(r);
        } catch (error) {
            r.variables.error = String(error);
            send(r, 500);
        }
    };
}

export default {send, explain, guarded};
