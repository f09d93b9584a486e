#include "broker/targets/universal_library.h"

#include <zlib.h>

#include "base/budget.h"
#include "base/buffer.h"
#include "base/clock.h"

#define MODEL_BYTES_MAX (64 * MiB)
#define READ_BYTES (256 * KiB)
#define KEPT_BYTES_MAX (budget_size(BUDGET_CACHES) / 4)
#define ENTRY_BYTES (8 * KiB) /* An allowance for an entry and its arena's slack. */
#define KEPT_MS (5 * MINUTE_MS)

struct entry {
    char *key;
    struct sdk_operation *operation;
    int64_t loaded_ms;
};

static struct {
    GMutex lock;
    GHashTable *by_key;
    GQueue by_age;
    size_t bytes;
} kept;

/* The services whose folder is not their SDK id with hyphens. */
static const char *folder_name_of(const char *service) {
    static const char *const rows[][2] = {
        {"applicationdiscoveryservice", "discovery"},
        {"cloudwatchlogs", "logs"},
        {"cognitoidentityprovider", "cognitoidp"},
        {"configservice", "config"},
        {"costandusagereportservice", "cur"},
        {"costexplorer", "ce"},
        {"databasemigrationservice", "dms"},
        {"directoryservice", "ds"},
        {"directoryservicedata", "dsdata"},
        {"elasticloadbalancing", "elb"},
        {"elasticloadbalancingv2", "elbv2"},
        {"elasticsearchservice", "es"},
        {"eventbridge", "events"},
        {"iot1clickdevicesservice", "iot1clickdevices"},
        {"iotdataplane", "iotdata"},
        {"iotjobsdataplane", "iotjobsdata"},
        {"lexmodelbuildingservice", "lexmodels"},
        {"lexmodelsv2", "lexv2models"},
        {"lexruntimeservice", "lexruntime"},
        {"lexruntimev2", "lexv2runtime"},
        {"marketplaceentitlementservice", "marketplaceentitlement"},
        {"marketplacemetering", "meteringmarketplace"},
        {"migrationhub", "mgh"},
        {"serverlessapplicationrepository", "serverlessrepo"},
        {"sfn", "stepfunctions"},
        {"simpledb", "sdb"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        if (g_str_equal(rows[i][0], service))
            return rows[i][1];
    }
    return service;
}

/* The path of the latest version's file, or NULL. */
static char *find_latest(const char *folder, const char *name) {
    static const char *const files[] = {"service-2.json", "service-2.json.gz"};
    g_autofree char *parent = g_build_filename(folder, name, NULL);
    g_autoptr(GDir) versions = g_dir_open(parent, 0, NULL);
    char *latest = NULL;
    for (const char *version; versions && (version = g_dir_read_name(versions));) {
        for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
            g_autofree char *path = g_build_filename(parent, version, files[i], NULL);
            if (g_strcmp0(path, latest) > 0 && g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
                g_free(latest);
                latest = g_steal_pointer(&path);
            }
        }
    }
    return latest;
}

/* A path is made only of names that the folder lists, so no ARN can lead out of it. */
static char *find_model(const struct sdk_action *wanted) {
    const char *id = folder_name_of(wanted->service);
    g_autoptr(GDir) services = g_dir_open(wanted->folder, 0, NULL);
    for (const char *name; services && (name = g_dir_read_name(services));) {
        char *path = sdk_names_service(name, id) ? find_latest(wanted->folder, name) : NULL;
        if (path)
            return path;
    }
    return NULL;
}

/* zlib passes on a file that is not compressed as it is. */
static bool read_file(const char *path, struct buffer *out) {
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return false;
    int size;
    while ((size = gzread(file, buffer_reserve(out, READ_BYTES), READ_BYTES)) > 0 &&
           out->size < MODEL_BYTES_MAX)
        out->size += size;
    return gzclose(file) == Z_OK && size == 0;
}

static int read_operation(const struct sdk_action *wanted, struct sdk_operation **ret,
                          struct error *error) {
    g_autofree char *path = find_model(wanted);
    if (!path)
        return error_set(error, FAULT_INVALID_INPUT,
                         "The service %s has no model in the folder that `models` names in the "
                         "broker's --targets file",
                         wanted->service);
    AUTO_BUFFER text = {0};
    yyjson_doc *model = read_file(path, &text) ? yyjson_read(text.data, text.size, 0) : NULL;
    if (!model)
        return error_set(error, FAULT_INVALID_INPUT,
                         "The broker cannot read the model of the service %s", wanted->service);
    int r = sdk_operation_compile(yyjson_doc_get_root(model), wanted->service, wanted->action, ret,
                                  error);
    yyjson_doc_free(model);
    return r;
}

static char *key_of(const struct sdk_action *wanted) {
    return g_strjoin(":", wanted->service, wanted->action, wanted->folder, NULL);
}

/* With the lock held. */
static struct entry *look_up(const char *key) {
    kept.by_key = kept.by_key ?: g_hash_table_new(g_str_hash, g_str_equal);
    int64_t now_ms = clock_steady_ms();
    for (struct entry *e; (e = g_queue_peek_head(&kept.by_age));) {
        if (kept.bytes <= KEPT_BYTES_MAX && now_ms - e->loaded_ms < KEPT_MS)
            break;
        g_queue_pop_head(&kept.by_age);
        g_hash_table_remove(kept.by_key, e->key);
        budget_hold(BUDGET_CACHES, &kept.bytes, kept.bytes - ENTRY_BYTES - e->operation->bytes);
        sdk_operation_unref(e->operation);
        g_free(e->key);
        g_free(e);
    }
    return g_hash_table_lookup(kept.by_key, key);
}

struct sdk_operation *sdk_library_peek(const struct sdk_action *wanted) {
    g_autofree char *key = key_of(wanted);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&kept.lock);
    const struct entry *e = look_up(key);
    return e ? g_atomic_rc_box_acquire(e->operation) : NULL;
}

static void keep(const struct sdk_action *wanted, struct sdk_operation *operation) {
    g_autofree char *key = key_of(wanted);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&kept.lock);
    if (look_up(key))
        return;
    struct entry *e = g_new(struct entry, 1);
    *e = (struct entry){g_steal_pointer(&key), g_atomic_rc_box_acquire(operation),
                        clock_steady_ms()};
    g_hash_table_insert(kept.by_key, e->key, e);
    g_queue_push_tail(&kept.by_age, e);
    budget_hold(BUDGET_CACHES, &kept.bytes, kept.bytes + ENTRY_BYTES + operation->bytes);
}

int sdk_library_load(const struct sdk_action *wanted, struct sdk_operation **ret,
                     struct error *error) {
    struct sdk_operation *operation = sdk_library_peek(wanted);
    if (!operation) {
        int r = read_operation(wanted, &operation, error);
        if (r < 0)
            return r;
        keep(wanted, operation);
    }
    *ret = operation;
    return 0;
}
