// The model that a request's body names. The body itself is passed on as it came.

const FORM = /^multipart\/form-data\s*;.*\bboundary=(?:"([^"]+)"|([^;\s]+))/i;
const MODEL_FIELD = /^content-disposition:.*;\s*name=("model"|model)\s*(;|$)/im;

function inForm(body, boundary) {
    const delimiter = `\r\n--${boundary}`;
    let model;
    let start = body.indexOf(`--${boundary}`);
    while (start >= 0) {
        const end = body.indexOf(delimiter, start + 1);
        const blank = body.indexOf('\r\n\r\n', start);
        if (end < 0 || blank < 0) break;
        const headers = body.toString('utf8', start, blank);
        if (blank + 4 <= end && MODEL_FIELD.test(headers)) {
            model = body.toString('utf8', blank + 4, end);
        }
        start = end;
    }
    return model;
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
