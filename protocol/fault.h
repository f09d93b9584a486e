/* The errors that the API answers with. They are the codes of a `struct error`. */
#pragma once

#include "base/error.h"

/* clang-format off */
#define SQS_PREFIX "AWS.SimpleQueueService."

/* Code, name and HTTP status on the wire, and SQS's further code. Where SQS has another name or
 * status for a fault, broker/api/wire.c gives it. */
#define FAULTS(X)                                                                                  \
    X(FAULT_INVALID_INPUT, "InvalidInputException", 400, "InvalidParameterValue")                  \
    X(FAULT_LIMIT_EXCEEDED, "LimitExceededException", 400, "OverLimit")                            \
    X(FAULT_SERIALIZATION, "SerializationException", 400, "MalformedQueryString")                  \
    X(FAULT_ACCESS_DENIED, "AccessDeniedException", 403, "AccessDenied")                           \
    X(FAULT_INVALID_SIGNATURE, "InvalidSignatureException", 403, "SignatureDoesNotMatch")          \
    X(FAULT_MISSING_AUTHENTICATION, "MissingAuthenticationTokenException", 403,                    \
      "MissingAuthenticationToken")                                                                \
    X(FAULT_UNRECOGNIZED_CLIENT, "UnrecognizedClientException", 403, "InvalidClientTokenId")       \
    X(FAULT_NOT_FOUND, "ResourceNotFoundException", 404, "ResourceNotFoundException")              \
    X(FAULT_UNKNOWN_OPERATION, "UnknownOperationException", 404, "InvalidAction")                  \
    X(FAULT_REQUEST_TIMEOUT, "RequestTimeoutException", 408, "RequestTimeout")                     \
    X(FAULT_ALREADY_EXISTS, "ResourceAlreadyExistsException", 409, "QueueAlreadyExists")           \
    X(FAULT_IN_USE, "ResourceInUseException", 409, "ResourceInUse")                                \
    X(FAULT_TOKEN_MISMATCH, "IdempotentParameterMismatchException", 409, "InvalidParameterValue")  \
    X(FAULT_CONFLICT, "ConflictException", 409, "Conflict")                                        \
    X(FAULT_INVALID_STATE, "InvalidStateException", 409, "InvalidState")                           \
    X(FAULT_POLICY_LENGTH, "PolicyLengthExceededException", 400, "InvalidAttributeValue")          \
    X(FAULT_PUBLIC_POLICY, "PublicPolicyException", 400, "InvalidAttributeValue")                  \
    X(FAULT_REGISTRY_UNAVAILABLE, "SchemaRegistryUnavailableException", 400, "InternalError")      \
    X(FAULT_THROTTLING, "ThrottlingException", 429, "RequestThrottled")                            \
    X(FAULT_INTERNAL, "InternalException", 500, "InternalError")                                   \
    X(FAULT_UNAVAILABLE, "ServiceUnavailableException", 503, "ServiceUnavailable")                 \
    /* The classic API's alone. */                                                                 \
    X(FAULT_INVALID_PATTERN, "InvalidEventPatternException", 400, "InvalidParameterValue")         \
    X(FAULT_ILLEGAL_STATUS, "IllegalStatusException", 400, "InvalidState")                         \
    /* SQS's alone. */                                                                             \
    X(FAULT_NO_SUCH_QUEUE, "QueueDoesNotExist", 400, SQS_PREFIX "NonExistentQueue")                \
    X(FAULT_MISSING_PARAMETER, "MissingRequiredParameterException", 400, "MissingParameter")       \
    X(FAULT_EMPTY_BATCH, "EmptyBatchRequest", 400, SQS_PREFIX "EmptyBatchRequest")                 \
    X(FAULT_TOO_MANY_ENTRIES, "TooManyEntriesInBatchRequest", 400,                                 \
      SQS_PREFIX "TooManyEntriesInBatchRequest")                                                   \
    X(FAULT_REPEATED_ENTRY_ID, "BatchEntryIdsNotDistinct", 400,                                    \
      SQS_PREFIX "BatchEntryIdsNotDistinct")                                                       \
    X(FAULT_INVALID_ENTRY_ID, "InvalidBatchEntryId", 400, SQS_PREFIX "InvalidBatchEntryId")        \
    X(FAULT_BATCH_TOO_LONG, "BatchRequestTooLong", 400, SQS_PREFIX "BatchRequestTooLong")          \
    X(FAULT_UNSUPPORTED, "UnsupportedOperation", 400, SQS_PREFIX "UnsupportedOperation")           \
    X(FAULT_ATTRIBUTE_NAME, "InvalidAttributeName", 400, "InvalidAttributeName")                   \
    X(FAULT_ATTRIBUTE_VALUE, "InvalidAttributeValue", 400, "InvalidAttributeValue")                \
    X(FAULT_MESSAGE_CONTENTS, "InvalidMessageContents", 400, "InvalidMessageContents")             \
    X(FAULT_KEY_MISSING, "KmsNotFound", 400, "KMS.NotFoundException")                              \
    X(FAULT_INVALID_HANDLE, "ReceiptHandleIsInvalid", 404, "ReceiptHandleIsInvalid")
/* clang-format on */

/* In a message, these words tell a client that it can safely try again. */
#define NOTHING_STORED "Nothing was stored"

enum fault {
    FAULT_BASE = 1000, /* Above every errno. */
#define X(code, name, status, query_code) code,
    FAULTS(X)
#undef X
};

/* Any other code, such as an errno, is reported as FAULT_INTERNAL. */
const char *fault_name(int code);
unsigned fault_status(int code);
const char *fault_query_code(int code);

#define refuse_next_token(error)                                                                   \
    error_set(error, FAULT_INVALID_INPUT, "NextToken is not valid for this request")
