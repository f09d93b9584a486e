/* The operation tables, each ended by an empty row. */
#pragma once

#include "broker/api/call.h"

/* A row that leaves out its effect counts as a change. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

extern const struct handler access_key_handlers[];
extern const struct handler account_handlers[];
extern const struct handler archive_handlers[];
extern const struct handler audit_handlers[];
extern const struct handler backup_handlers[];
extern const struct handler bus_handlers[];
extern const struct handler classic_bus_handlers[];
extern const struct handler classic_permission_handlers[];
extern const struct handler classic_publish_handlers[];
extern const struct handler classic_rule_handlers[];
extern const struct handler classic_tag_handlers[];
extern const struct handler classic_target_handlers[];
extern const struct handler cluster_handlers[];
extern const struct handler connection_handlers[];
extern const struct handler contract_handlers[];
extern const struct handler destination_handlers[];
extern const struct handler doctor_handlers[];
extern const struct handler failure_handlers[];
extern const struct handler metrics_handlers[];
extern const struct handler move_task_handlers[];
extern const struct handler partner_offer_handlers[];
extern const struct handler partner_source_handlers[];
extern const struct handler pipe_handlers[];
extern const struct handler publish_handlers[];
extern const struct handler queue_handlers[];
extern const struct handler queue_peek_handlers[];
extern const struct handler queue_permission_handlers[];
extern const struct handler queue_receive_handlers[];
extern const struct handler queue_send_handlers[];
extern const struct handler queue_settle_handlers[];
extern const struct handler read_handlers[];
extern const struct handler replay_handlers[];
extern const struct handler discoverer_handlers[];
extern const struct handler registry_handlers[];
extern const struct handler schema_handlers[];
extern const struct handler schema_search_handlers[];
extern const struct handler sealing_handlers[];
extern const struct handler secret_handlers[];
extern const struct handler sharing_handlers[];
extern const struct handler source_handlers[];
extern const struct handler subscriber_handlers[];
extern const struct handler subscriber_control_handlers[];
extern const struct handler subscriber_log_handlers[];
extern const struct handler subscriber_status_handlers[];
extern const struct handler tag_handlers[];
extern const struct handler trace_handlers[];
extern const struct handler trial_handlers[];
extern const struct handler unmatched_handlers[];
extern const struct handler webhook_source_handlers[];

/* All of them, ended by NULL. */
extern const struct handler *const handler_tables[];
