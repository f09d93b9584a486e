#include "broker/delivery/feeder.h"

#include "base/log.h"

/* A feed's share of a turn, in records and deliveries, where this many bytes count as one more. */
#define FEED_SHARE 2048
#define BYTES_PER_RECORD 512
/* With more feeds than this, they do not each keep a block. */
#define FEEDS_WITH_BLOCKS_MAX 16

struct feed {
    uint64_t offset; /* Its key, and its members' frontier. */
    struct log_reader reader;
    GQueue members;
    GQueue unfiltered; /* Members that take every event, for now or in some stretch ahead. */
    int64_t read_again_ms;
};

void feeder_init(struct feeder *f, struct bus_log *log,
                 const struct subscription_context *context) {
    *f = (struct feeder){
        .context = *context,
        .log = log,
        .feeds = g_tree_new(compare_uint64s),
        .spare = log_reader_at(log, 0),
        .matches = g_ptr_array_new(),
        .undecided = g_ptr_array_new(),
    };
    f->context.index = filter_index_new();
    f->context.copies = g_hash_table_new(NULL, NULL);
}

void feeder_free(struct feeder *f) {
    ASSERT(g_tree_nnodes(f->feeds) == 0);
    g_tree_unref(f->feeds);
    g_ptr_array_unref(f->matches);
    g_ptr_array_unref(f->undecided);
    log_reader_release(&f->spare);
    filter_index_free(f->context.index);
    g_hash_table_unref(f->context.copies);
}

static void add_member(struct feed *feed, struct subscription *s) {
    s->feed = feed;
    s->frontier = &feed->offset;
    g_queue_push_tail_link(&feed->members, &s->feed_link);
    if (s->unfiltered_end_offset > feed->offset) {
        s->unfiltered_link.data = s;
        g_queue_push_tail_link(&feed->unfiltered, &s->unfiltered_link);
    }
}

static void stop_taking_all(struct subscription *s) {
    if (g_steal_pointer(&s->unfiltered_link.data))
        g_queue_unlink(&s->feed->unfiltered, &s->unfiltered_link);
}

static void remove_member(struct subscription *s) {
    stop_taking_all(s);
    g_queue_unlink(&s->feed->members, &s->feed_link);
    s->own_frontier = s->feed->offset;
    s->frontier = &s->own_frontier;
    s->feed = NULL;
}

/* It must be out of the tree. */
static void end_feed(struct feeder *f, struct feed *feed) {
    log_reader_release(&f->spare);
    f->spare = feed->reader;
    g_free(feed);
}

static struct feed *new_feed(struct feeder *f, uint64_t offset) {
    struct feed *feed = g_new0(struct feed, 1);
    feed->offset = offset;
    feed->reader = f->spare;
    f->spare = log_reader_at(f->log, 0);
    g_tree_insert(f->feeds, &feed->offset, feed);
    return feed;
}

void feeder_join(struct feeder *f, struct subscription *s) {
    struct feed *feed = g_tree_lookup(f->feeds, &s->own_frontier);
    add_member(feed ? feed : new_feed(f, s->own_frontier), s);
}

void feeder_leave(struct feeder *f, struct subscription *s) {
    struct feed *feed = s->feed;
    if (!feed)
        return;
    remove_member(s);
    if (feed->members.length == 0) {
        g_tree_remove(f->feeds, &feed->offset);
        end_feed(f, feed);
    }
}

/* From index `kept` on, drops the rules that are not in force for a member at that offset. */
static void keep_members(GPtrArray *rules, guint kept, const struct feed *feed, uint64_t offset) {
    for (guint i = kept; i < rules->len; i++) {
        struct match_rule *rule = rules->pdata[i];
        if (rule->subscription->feed == feed && rule->first_offset <= offset &&
            offset < rule->end_offset)
            rules->pdata[kept++] = rule;
    }
    rules->len = kept;
}

/* Leaves the rules of the feed's members in `f->matches` or `f->undecided`, if in either. */
static void match(struct feeder *f, struct feed *feed, const struct event *event) {
    uint64_t offset = event->record->offset;
    const struct subscription *any = g_queue_peek_head(&feed->members);
    GPtrArray *matches = f->matches;
    matches->len = f->undecided->len = 0;
    if (feed->members.length == 1) {
        /* The index would cost a lone straggler the hits of all the others. */
        struct match_rule *rule = subscription_rule_at(any, offset);
        enum verdict verdict = match_rule_decide(rule, event);
        if (verdict != VERDICT_NO)
            g_ptr_array_add(verdict == VERDICT_YES ? matches : f->undecided, rule);
        return;
    }

    guint taking_all = 0;
    for (const GList *link = feed->unfiltered.head; link;) {
        struct subscription *s = link->data;
        link = link->next;
        struct match_rule *rule = subscription_rule_at(s, offset);
        if (!rule->filters && !rule->is_off) {
            g_ptr_array_add(matches, rule);
            taking_all++;
        } else if (offset >= s->unfiltered_end_offset) {
            stop_taking_all(s);
        }
    }
    if (taking_all == feed->members.length)
        return;
    filter_index_match(f->context.index, event, &any->view, matches, f->undecided);
    keep_members(matches, taking_all, feed, offset);
    keep_members(f->undecided, 0, feed, offset);
}

static void handle_failed_read(struct feeder *f, struct feed *feed, int r,
                               const struct error *error, int64_t now_ms) {
    const struct subscription *any = g_queue_peek_head(&feed->members);
    if (r != -ERANGE || bus_log_is_abandoned(f->log)) {
        log_error("subscriber %.*s%s waiting: %s", SLICE_ARGS(any->subscriber->record.name),
                  feed->members.length > 1 ? " and others are" : " is", error->text);
        feed->read_again_ms = read_retry_time(feed->read_again_ms, now_ms);
        return;
    }
    for (struct subscription *s; (s = g_queue_peek_head(&feed->members));) {
        remove_member(s);
        subscription_skip_expired(s);
        f->context.on_fed(s);
    }
}

static void offer(struct feeder *f, const GPtrArray *rules, const struct event *event,
                  enum verdict verdict, int64_t now_ms) {
    for (guint i = 0; i < rules->len; i++) {
        struct match_rule *rule = rules->pdata[i];
        if (!subscription_offer(rule, event, verdict, now_ms))
            remove_member(rule->subscription);
        f->context.on_fed(rule->subscription);
    }
}

static void read_share(struct feeder *f, struct feed *feed, uint64_t end_offset, int64_t now_ms) {
    for (int share = FEED_SHARE; share > 0 && feed->offset < end_offset && feed->members.head;) {
        struct error error;
        feed->reader.offset = feed->offset;
        int r = log_reader_next(&feed->reader, &error);
        if (r < 0) {
            handle_failed_read(f, feed, r, &error, now_ms);
            return;
        }
        ASSERT(r == 1);
        struct event event;
        event_read(&feed->reader.record, &event);
        match(f, feed, &event);
        feed->offset++;
        share -= (int)((1 + f->matches->len) * (1 + event.record->body.size / BYTES_PER_RECORD));
        if (f->undecided->len > 0) /* Each has taken a long search. */
            share = 0;

        offer(f, f->matches, &event, VERDICT_YES, now_ms);
        offer(f, f->undecided, &event, VERDICT_UNDECIDED, now_ms);
    }
}

/* Moves the smaller feed's members into the larger, and returns that. */
static struct feed *merge(struct feeder *f, struct feed *a, struct feed *b) {
    struct feed *large = a->members.length >= b->members.length ? a : b;
    struct feed *small = large == a ? b : a;
    for (struct subscription *s; (s = g_queue_peek_head(&small->members));) {
        remove_member(s);
        add_member(large, s);
    }
    end_feed(f, small);
    return large;
}

static bool can_read(GTreeNode *node, uint64_t end_offset, int64_t now_ms) {
    const struct feed *feed = g_tree_node_value(node);
    return feed->offset < end_offset && feed->read_again_ms <= now_ms;
}

static void run_feed(struct feeder *f, GTreeNode *node, uint64_t end_offset, int64_t now_ms) {
    if (!node || !can_read(node, end_offset, now_ms))
        return;
    struct feed *feed = g_tree_node_value(node);
    node = g_tree_node_next(node);
    struct feed *next = node ? g_tree_node_value(node) : NULL;
    g_tree_remove(f->feeds, &feed->offset);
    read_share(f, feed, next ? MIN(next->offset, end_offset) : end_offset, now_ms);

    if (feed->members.length == 0) {
        end_feed(f, feed);
        return;
    }
    if (next && next->offset == feed->offset) {
        g_tree_remove(f->feeds, &next->offset);
        feed = merge(f, feed, next);
    }
    if (g_tree_nnodes(f->feeds) >= FEEDS_WITH_BLOCKS_MAX)
        log_reader_release(&feed->reader);
    g_tree_insert(f->feeds, &feed->offset, feed);
}

/* The foremost feed runs for its latency. The hindmost runs so that after a restart thousands of
 * feeds are swept up by one, and do not each read to the end. The others take turns. */
bool feeder_run(struct feeder *f, uint64_t end_offset, int64_t now_ms) {
    GTreeNode *ahead = g_tree_lower_bound(f->feeds, &end_offset);
    run_feed(f, ahead ? g_tree_node_previous(ahead) : g_tree_node_last(f->feeds), end_offset,
             now_ms);
    if (g_tree_nnodes(f->feeds) > 1) {
        run_feed(f, g_tree_node_first(f->feeds), end_offset, now_ms);
        GTreeNode *turn = g_tree_upper_bound(f->feeds, &f->turn_offset);
        GTreeNode *after = turn ? g_tree_node_next(turn) : NULL;
        f->turn_offset = after ? *(const uint64_t *)g_tree_node_key(after) - 1 : 0;
        run_feed(f, turn, end_offset, now_ms);
    }
    log_reader_rest(&f->spare);
    for (GTreeNode *node = g_tree_node_first(f->feeds); node; node = g_tree_node_next(node)) {
        log_reader_rest(&((struct feed *)g_tree_node_value(node))->reader);
        if (can_read(node, end_offset, now_ms))
            return true;
    }
    return false;
}
