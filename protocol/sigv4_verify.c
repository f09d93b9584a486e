/* Reading and checking the signature that a request carries. */
#include <openssl/crypto.h>
#include <time.h>

#include "base/limits.h"
#include "base/text.h"
#include "protocol/sigv4.h"

#define PRESIGNED_SECONDS_MAX 604800

#define refuse(error, ...) error_set(error, FAULT_INVALID_SIGNATURE, __VA_ARGS__)

/* The parts of a claim that need more parsing. */
struct raw_claim {
    struct slice algorithm;
    struct slice credential;
    struct slice expires;
};

static void assign(struct slice name, struct slice value, struct raw_claim *raw,
                   struct sigv4_claim *claim) {
    if (slice_is(name, "Credential"))
        raw->credential = value;
    else if (slice_is(name, "SignedHeaders"))
        claim->signed_headers = value;
    else if (slice_is(name, "Signature"))
        claim->signature = value;
}

static void read_header(const struct http_request *request, struct slice header,
                        struct raw_claim *raw, struct sigv4_claim *claim) {
    raw->algorithm = slice_split(&header, ' ');
    while (header.data) {
        struct slice part = slice_trim(slice_split(&header, ','));
        struct slice name = slice_split(&part, '=');
        assign(name, part, raw, claim);
    }
    claim->time = slice_trim(http_find_header(request, "x-amz-date"));
}

static void read_query(struct slice query, struct arena *arena, struct raw_claim *raw,
                       struct sigv4_claim *claim) {
    const struct slice prefix = SLICE("X-Amz-");
    claim->presigned = true;
    for (struct http_header p; sigv4_take_parameter(&query, arena, &p);) {
        if (!slice_starts_with(p.name, prefix))
            continue;
        slice_take(&p.name, prefix.size);
        if (slice_is(p.name, "Algorithm"))
            raw->algorithm = p.value;
        else if (slice_is(p.name, "Date"))
            claim->time = p.value;
        else if (slice_is(p.name, "Expires"))
            raw->expires = p.value;
        else
            assign(p.name, p.value, raw, claim);
    }
}

static bool parse_time(struct slice text, int64_t *ret_s) {
    uint64_t date;
    uint64_t clock;
    if (text.size != SIGV4_TIME_CHARS || text.data[8] != 'T' || text.data[15] != 'Z' ||
        !text_parse_decimal(slice_make(text.data, 8), &date) ||
        !text_parse_decimal(slice_make(text.data + 9, 6), &clock))
        return false;
    *ret_s = timegm(&(struct tm){
        .tm_year = (int)(date / 10000) - 1900,
        .tm_mon = (int)(date / 100 % 100) - 1,
        .tm_mday = (int)(date % 100),
        .tm_hour = (int)(clock / 10000),
        .tm_min = (int)(clock / 100 % 100),
        .tm_sec = (int)(clock % 100),
    });
    return true;
}

static int parse_credential(struct slice credential, struct sigv4_claim *claim,
                            struct error *error) {
    claim->access_key_id = slice_split(&credential, '/');
    claim->scope = credential;
    struct slice date = slice_split(&credential, '/');
    struct slice region = slice_split(&credential, '/');
    claim->service = slice_split(&credential, '/');
    if (!region.size || !slice_is(credential, "aws4_request"))
        return refuse(error, "Credential must be <key>/<date>/<region>/<service>/aws4_request");
    if (!slice_equal(date, slice_make(claim->time.data, SIGV4_DATE_CHARS)))
        return refuse(error, "The date in Credential does not match X-Amz-Date");
    return 0;
}

/* Strict order also bars repeats, by which a small request could make a huge canonical one. */
static int check_signed_headers(struct slice names, struct error *error) {
    bool has_host = false;
    for (struct slice previous = {0}; names.data;) {
        struct slice name = slice_split(&names, ';');
        if (slice_compare(previous, name) >= 0)
            return refuse(error, "SignedHeaders must be sorted, without repeats");
        for (size_t i = 0; i < name.size; i++) {
            if (g_ascii_isupper(name.data[i]))
                return refuse(error, "SignedHeaders must be in lower case");
        }
        has_host |= slice_is(name, "host");
        previous = name;
    }
    return has_host ? 0 : refuse(error, "SignedHeaders must include host");
}

int sigv4_parse(const struct http_request *request, struct arena *arena, struct sigv4_claim *ret,
                struct error *error) {
    struct sigv4_claim claim = {0};
    struct raw_claim raw = {0};
    struct slice header = http_find_header(request, "authorization");
    if (header.data)
        read_header(request, slice_trim(header), &raw, &claim);
    else
        read_query(request->query, arena, &raw, &claim);

    if (!raw.algorithm.data)
        return error_set(error, FAULT_MISSING_AUTHENTICATION, "Missing Authentication Token");
    if (!slice_is(raw.algorithm, SIGV4_ALGORITHM))
        return refuse(error, "The signing algorithm must be " SIGV4_ALGORITHM);
    if (!raw.credential.size || !claim.signed_headers.size || !claim.signature.size)
        return refuse(error, "A signature needs Credential, SignedHeaders and Signature");
    if (!parse_time(claim.time, &claim.time_s))
        return refuse(error, "X-Amz-Date must be present, in the form 20150830T123600Z");
    if (claim.presigned) {
        uint64_t lifetime;
        if (!text_parse_decimal(raw.expires, &lifetime) || lifetime > PRESIGNED_SECONDS_MAX)
            return refuse(error, "X-Amz-Expires must be 0 to %d seconds", PRESIGNED_SECONDS_MAX);
        claim.lifetime_s = (int64_t)lifetime;
    }
    int r = parse_credential(raw.credential, &claim, error);
    if (r == 0)
        r = check_signed_headers(claim.signed_headers, error);
    if (r == 0)
        *ret = claim;
    return r;
}

static int check_time(const struct sigv4_claim *claim, int64_t now_s, struct error *error) {
    int64_t lifetime_s = claim->presigned ? claim->lifetime_s : SIGNATURE_SKEW_SECONDS_MAX;
    bool expired = claim->time_s + lifetime_s < now_s;
    if (!expired && claim->time_s - SIGNATURE_SKEW_SECONDS_MAX <= now_s)
        return 0;
    char now[SIGV4_TIME_CHARS + 1];
    sigv4_format_time(now_s, now);
    return refuse(error,
                  "Signature %s: it was made at %.*s, and the server's time is %s. "
                  "Clocks may differ by %d seconds.",
                  expired ? "expired" : "not yet current", SLICE_ARGS(claim->time), now,
                  SIGNATURE_SKEW_SECONDS_MAX);
}

int sigv4_verify(struct sigv4 *s, const struct http_request *request,
                 const struct sigv4_claim *claim, struct slice secret, int64_t now_s,
                 struct error *error) {
    int r = check_time(claim, now_s, error);
    if (r < 0)
        return r;

    char hash[SHA256_HEX_CHARS];
    sigv4_hash_payload(request->body, hash);
    struct slice declared = http_find_header(request, "x-amz-content-sha256");
    if (declared.data && !slice_equal(slice_trim(declared), slice_make(hash, sizeof hash)))
        return refuse(error, "x-amz-content-sha256 is not the SHA-256 of the body");

    sigv4_compute(s, request, claim, secret, hash);
    if (claim->signature.size != SHA256_HEX_CHARS ||
        CRYPTO_memcmp(claim->signature.data, s->signature, SHA256_HEX_CHARS) != 0)
        return refuse(error, "The request signature we calculated does not match the signature "
                             "you provided. Check your secret access key and signing method.");
    return 0;
}
