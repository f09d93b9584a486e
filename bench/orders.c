#include "bench/orders.h"

#include "bench/scramble.h"

#define ITEMS_MAX 4

static const char *const given_names[] = {
    "Ana",   "Ben",  "Chloe", "Dmitri", "Elena", "Farid", "Grace", "Hiro",  "Ingrid", "Jamal",
    "Katya", "Liam", "Mei",   "Noah",   "Olga",  "Priya", "Quinn", "Rosa",  "Samir",  "Tomas",
    "Uma",   "Vera", "Wei",   "Ximena", "Yusuf", "Zoe",   "Amara", "Bruno", "Carmen", "Declan"};
static const char *const surnames[] = {
    "Silva",  "Novak",  "Okafor", "Tanaka", "Larsen",   "Haddad", "Murphy", "Kowalski",
    "Garcia", "Nguyen", "Rossi",  "Patel",  "Schmidt",  "Dubois", "Kim",    "Ivanova",
    "Jones",  "Costa",  "Yilmaz", "Chen",   "Andersen", "Mensah", "Reyes",  "Virtanen"};
static const char *const domains[] = {"example.com", "mail.example.org", "post.example.net"};
static const char *const materials[] = {"Steel",  "Oak",    "Linen",   "Glass",   "Wool",  "Copper",
                                        "Bamboo", "Cotton", "Ceramic", "Leather", "Slate", "Cork"};
static const char *const wares[] = {"kettle", "lamp",   "blanket", "notebook", "bowl",  "backpack",
                                    "shelf",  "tray",   "clock",   "planter",  "stool", "apron",
                                    "mirror", "basket", "coaster", "frame",    "vase",  "doormat"};
static const char *const streets[] = {"Mill", "Station", "Harbour", "Church", "Orchard", "Bridge",
                                      "King", "Market",  "Willow",  "Castle", "Meadow",  "Canal"};
static const char *const street_kinds[] = {"Road", "Street", "Lane", "Avenue", "Square"};
static const char *const methods[] = {"visa", "mastercard", "amex", "debit", "wallet"};
static const char *const channels[] = {"web", "ios", "android", "store"};
static const struct place {
    const char *city, *country, *currency;
} places[] = {
    {"Porto", "PT", "EUR"},  {"Leeds", "GB", "GBP"},   {"Osaka", "JP", "JPY"},
    {"Austin", "US", "USD"}, {"Lyon", "FR", "EUR"},    {"Bergen", "NO", "NOK"},
    {"Pune", "IN", "INR"},   {"Hamburg", "DE", "EUR"}, {"Seattle", "US", "USD"},
    {"Gdansk", "PL", "PLN"}, {"Calgary", "CA", "CAD"}, {"Perth", "AU", "AUD"},
    {"Turin", "IT", "EUR"},  {"Recife", "BR", "BRL"},  {"Boston", "US", "USD"},
};

static unsigned draw(uint64_t *seed, unsigned count) {
    *seed = scramble(*seed);
    return *seed % count;
}

#define PICK(seed, choices) (choices)[draw(seed, G_N_ELEMENTS(choices))]
/* The arguments for a "%.*s". */
#define DIGITS(count) count, events->blanks[PART_PADDING].data

static void add_customer(const struct events *events, uint64_t *seed, struct buffer *out) {
    const char *given = PICK(seed, given_names);
    const char *surname = PICK(seed, surnames);
    g_autofree char *name = g_strconcat(given, ".", surname, NULL);
    g_autofree char *user = g_ascii_strdown(name, -1);
    buffer_printf(out, "\"customer\":{\"id\":\"C%.*s\",\"name\":\"%s %s\",", DIGITS(7), given,
                  surname);
    buffer_printf(out, "\"email\":\"%s%.*s@%s\"},", user, DIGITS(3), PICK(seed, domains));
}

/* A number's first digit is the form's, since JSON allows no leading zero. */
static void add_items(const struct events *events, uint64_t *seed, struct buffer *out) {
    unsigned one = draw(seed, ITEMS_MAX);
    unsigned other = draw(seed, ITEMS_MAX);
    buffer_add(out, SLICE("\"items\":["));
    for (unsigned i = 0; i <= MIN(one, other); i++) {
        buffer_printf(out, "%s{\"sku\":\"SKU-%.*s\",\"name\":\"%s ", i ? "," : "", DIGITS(6),
                      PICK(seed, materials));
        buffer_printf(out, "%s\",", PICK(seed, wares));
        buffer_printf(out, "\"quantity\":%u,", 1 + draw(seed, 3));
        buffer_printf(out, "\"cents\":%u%.*s}", 1 + draw(seed, 9), DIGITS(3));
    }
    buffer_add(out, SLICE("],"));
}

static void add_payment_and_address(const struct events *events, uint64_t *seed,
                                    struct buffer *out) {
    const struct place *place = &PICK(seed, places);
    buffer_printf(out, "\"payment\":{\"method\":\"%s\",\"last4\":\"%.*s\",\"currency\":\"%s\"},",
                  PICK(seed, methods), DIGITS(4), place->currency);
    buffer_printf(out, "\"shipTo\":{\"street\":\"%.*s %s ", DIGITS(3), PICK(seed, streets));
    buffer_printf(out, "%s\",\"city\":\"%s\",\"postcode\":\"%.*s\",\"country\":\"%s\"},",
                  PICK(seed, street_kinds), place->city, DIGITS(5), place->country);
}

void orders_add_members(const struct events *events, uint32_t form, struct buffer *out) {
    uint64_t seed = form;
    buffer_printf(out, "\"time\":\"2026-08-31T%.*sZ\",\"order\":\"ORD-%.*s\",",
                  SLICE_ARGS(events->blanks[PART_TIME]), DIGITS(9));
    add_customer(events, &seed, out);
    add_items(events, &seed, out);
    add_payment_and_address(events, &seed, out);
    buffer_printf(out, "\"channel\":\"%s\"}", PICK(&seed, channels));
}
