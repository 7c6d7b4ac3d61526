# Makes the project in which the commands of interface.json ran, in order.
mkdir -p "$HOME/.config/devdeck" .devdeck
cat >"$HOME/agent.sh" <<'END'
case $DEVDECK_ROLE in
planner) echo '1. Make it add.' ;;
worker) echo 'echo $((2 + 3))' >sum.sh && echo '[ "$(sh sum.sh)" = 5 ]' >sum_test.sh && echo Done ;;
reviewer) printf '```json\n{"summary": "s", "findings": [{"severity": "low", "file": "sum.sh", "line": 1, "title": "t"}]}\n```\n' ;;
*) echo Nothing to change ;;
esac
END
printf "agent = 'own'\n[agents.own]\nprotocol = 'command'\ncommand = ['sh', '%s/agent.sh']\n" "$HOME" >"$HOME/.config/devdeck/config.toml"
printf "[commands]\ntest = 'sh sum_test.sh'\n" >.devdeck/config.toml
for round in 1 2 3; do
  echo "echo $round" >sum.sh
  echo "true $round" >sum_test.sh
  git add -A
  git commit -qm "Round $round"
done
