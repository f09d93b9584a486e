#include "cli/signing_secret.h"

#include <sodium.h>
#include <stdio.h>

#include "base/text.h"
#include "broker/targets/signature.h"
#include "cli/encoding.h"

#define KEY_BYTES 32
#define FILE_BYTES_MAX 1024

struct slice signing_secret_generate(struct arena *arena) {
    uint8_t key[KEY_BYTES];
    randombytes_buf(key, sizeof key);
    AUTO_BUFFER encoded = {0};
    text_add_base64(&encoded, slice_make(key, sizeof key));
    return arena_printf(arena, "whsec_%s", buffer_string(&encoded));
}

int signing_secret_read(const char *path, struct arena *arena, struct slice *ret,
                        struct error *error) {
    FILE *file = g_str_equal(path, "-") ? stdin : fopen(path, "re");
    if (!file && g_str_has_prefix(path, "whsec_"))
        return error_set(error, EINVAL, "--secret-file takes a path, not the secret itself");
    if (!file)
        return error_set_errno(error, "cannot open %s", path);
    char *bytes = arena_alloc(arena, FILE_BYTES_MAX);
    size_t size = fread(bytes, 1, FILE_BYTES_MAX, file);
    int r = ferror(file) ? error_set_errno(error, "cannot read %s", path) : 0;
    if (file != stdin)
        (void)fclose(file);
    if (r < 0)
        return r;

    struct slice secret = slice_trim(without_byte_order_mark(slice_make(bytes, size)));
    if (secret.size == 0)
        return error_set(error, EINVAL, "%s is empty", path);
    if (looks_like_utf16(secret))
        return error_set(error, EINVAL, "%s " UTF16_COMPLAINT, path);
    struct signing_key key;
    struct error cause;
    if (signing_key_parse(secret, &key, &cause) < 0)
        return error_set(error, EINVAL, "%s does not hold a secret: %s", path, cause.text);
    *ret = secret;
    return 0;
}
