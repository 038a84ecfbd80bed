function __orrery_choices
    set -l words (commandline -opc)
    set -l start (commandline -ct)
    $words[1] --complete $words[2..] "$start"; or __fish_complete_path "$start"
end
complete -c orrery -f -a '(__orrery_choices)'
