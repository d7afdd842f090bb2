// The model that a request's body names. The body itself is passed on as it came.

const FORM = /^multipart\/form-data\s*;.*\bboundary=(?:"([^"]+)"|([^;\s]+))/i;
const MODEL_FIELD = /^content-disposition:.*;\s*name=("model"|model)\s*(;|$)/im;
const MOST_PARTS = 1000;
const MOST_HEADER_BYTES = 4096;

function inForm(body, boundary) {
    let model;
    let start = body.indexOf(`--${boundary}`);
    for (let count = 0; start >= 0 && count < MOST_PARTS; count++) {
        const end = body.indexOf(`\r\n--${boundary}`, start + 1);
        if (end < 0) return model;
        const part = body.slice(start, end);
        const blank = part.slice(0, MOST_HEADER_BYTES).indexOf('\r\n\r\n');
        if (blank >= 0 && MODEL_FIELD.test(part.toString('utf8', 0, blank))) {
            model = part.slice(blank + 4).toString();
        }
        start = end;
    }
}

/** model.conf does the work. The parser is for what it misses, such as an escape in the key. */
async function inJson(r) {
    await r.subrequest('/model');
    const quoted = r.variables.quoted_model;
    return quoted ? JSON.parse(quoted) : JSON.parse(r.requestText).model;
}

/** The model's name, or undefined. If the body has several, the last one counts. */
async function modelOf(r) {
    const form = FORM.exec(r.headersIn['Content-Type'] || '');
    try {
        const model = form ? inForm(r.requestBuffer, form[1] || form[2]) : await inJson(r);
        return typeof model === 'string' ? model : undefined;
    } catch (error) {
        return undefined;
    }
}

export default {modelOf};
