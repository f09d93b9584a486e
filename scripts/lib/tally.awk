# Counts the test cases in JUnit reports. A case that ran on several builds counts once: as failed
# if it failed on any, else as passed if it passed on any.

function attribute(name) {
    return match($0, " " name "=\"[^\"]*\"") ? substr($0, RSTART, RLENGTH) : ""
}

function finish_case() {
    if (key != "" && outcome > worst[key])
        worst[key] = outcome
    key = ""
}

BEGIN {
    RS = "<"
    SKIPPED = 1
    PASSED = 2
    FAILED = 3
}

/^testcase / {
    finish_case()
    key = attribute("classname") attribute("name")
    key = key (++namesakes[FILENAME, key])
    outcome = PASSED
}
/^skipped[ \/>]/ && outcome != FAILED { outcome = SKIPPED }
/^(failure|error)[ \/>]/ { outcome = FAILED }

END {
    finish_case()
    for (key in worst)
        count[worst[key]]++
    # A run can fail outside any case, as when a leak is found at exit.
    if (count[FAILED] < 1)
        count[FAILED] = failed_runs
    printf "%d passed, %d failed, %d skipped\n", count[PASSED], count[FAILED], count[SKIPPED]
    exit count[FAILED] > 0
}
