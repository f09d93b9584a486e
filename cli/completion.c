/* The shells' scripts. They know no command: each asks the program, so none goes out of date. */
#include "cli/completion.h"

#include <stdio.h>

#include "cli/commands.h"
#include "cli/options.h"

/* clang-format off */
static const char bash_script[] =
    "_trestle() {\n"
    "    local line=${COMP_LINE:0:COMP_POINT} kind word\n"
    "    # Bash replaces only what follows the word's last colon.\n"
    "    local kept=${line##*[[:space:]=\\'\\\"]}\n"
    "    kept=${kept%\"$2\"}\n"
    "    COMPREPLY=()\n"
    "    {\n"
    "        read -r kind\n"
    "        while IFS=$'\\t' read -r word _; do\n"
    "            printf -v word %q \"${word#\"$kept\"}\"\n"
    "            COMPREPLY+=(\"$word\")\n"
    "        done\n"
    "    } < <(\"${1/#\\~/$HOME}\" completion words -- \"$line\" 2>/dev/null)\n"
    "    case $kind in\n"
    "    files) compopt -o default ;;\n"
    "    folders) compopt -o dirnames ;;\n"
    "    esac\n"
    "}\n"
    "complete -F _trestle trestle\n";

static const char zsh_script[] =
    "#compdef trestle\n"
    "_trestle() {\n"
    "    local -a found\n"
    "    local line=\"${words[1,CURRENT-1]} $PREFIX\" program=${(Q)words[1]}\n"
    "    found=(\"${(@f)$(\"${program/#\\~/$HOME}\" completion words -- \"$line\" 2>/dev/null)}\")\n"
    "    compset -P 1 '--[^=]#='\n"
    "    case $found[1] in\n"
    "    files) _files ;;\n"
    "    folders) _files -/ ;;\n"
    "    *)\n"
    "        shift found\n"
    "        found=(\"${(@)${(@)${(@)found//:/\\\\:}%$'\\t'}/$'\\t'/:}\")\n"
    "        _describe trestle found\n"
    "        ;;\n"
    "    esac\n"
    "}\n"
    "if [[ $funcstack[1] == _trestle ]]; then _trestle \"$@\"; else compdef _trestle trestle; fi\n";

static const char fish_script[] =
    "function __trestle_complete\n"
    "    set -l before (commandline -opc)\n"
    "    set -l token (commandline -ct | string collect -a)\n"
    "    set -l option (string match -r -- '^--[^=]*=' $token | string collect -a)\n"
    "    set -l value (string replace -r -- '^--[^=]*=' '' $token)\n"
    "    set -l program (string replace -r '^~' $HOME -- $before[1])\n"
    "    set -l line (string join ' ' -- (string escape -- $before) $token)\n"
    "    set -l found ($program completion words -- $line 2>/dev/null)\n"
    "    switch \"$found[1]\"\n"
    "        case files\n"
    "            set found words (__fish_complete_path \"$value\")\n"
    "        case folders\n"
    "            set found words (__fish_complete_directories \"$value\")\n"
    "    end\n"
    "    string join \\n -- \"$option\"$found[2..]\n"
    "end\n"
    "complete -c trestle -f -a '(__trestle_complete)'\n";
/* clang-format on */

static int print_script(const char *script, const char *summary, const char *const *examples,
                        int argc, char **argv) {
    const struct option_row none[] = {{0}};
    options_parse(&(struct usage){.summary = summary, .options = none, .examples = examples}, argc,
                  argv);
    (void)fputs(script, stdout);
    return EXIT_SUCCESS;
}

static int bash(int argc, char **argv) {
    return print_script(bash_script, "Print the completion script for bash.",
                        WORDS("# In ~/.bashrc", "source <( trestle completion bash )"), argc, argv);
}

static int zsh(int argc, char **argv) {
    return print_script(
        zsh_script, "Print the completion script for zsh.",
        WORDS("# In ~/.zshrc, after compinit", "source <( trestle completion zsh )"), argc, argv);
}

static int fish(int argc, char **argv) {
    return print_script(fish_script, "Print the completion script for fish.",
                        WORDS("trestle completion fish > ~/.config/fish/completions/trestle.fish"),
                        argc, argv);
}

int command_completion(int argc, char **argv) {
    static const struct command commands[] = {
        {"bash", bash, "Print the script for bash"},
        {"zsh", zsh, "Print the script for zsh"},
        {"fish", fish, "Print the script for fish"},
        {"words", completion_words, NULL},
        {0},
    };
    return options_dispatch(commands,
                            "Tab completes commands, options and their choices, and the names of "
                            "buses and other resources, for which it asks the broker.",
                            argc, argv);
}
