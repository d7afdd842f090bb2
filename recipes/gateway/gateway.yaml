version: 1
description: The one address of a stack, which is nginx with a script that routes by model
proof: served
target: cpu

image:
  name: gateway
  base: debian:bookworm-slim
  steps:
    - apt: [nginx, libnginx-mod-http-js, curl, openssl]
      id: nginx
    - copy: {from: "imgkit://gateway", to: /opt/imgkit/gateway}
      id: gateway

serve:
  server: command
  port: 8000
  health: /health
  command: [/opt/imgkit/gateway/start.sh]

container:
  read_only: true
  security_opt: [no-new-privileges]
  cap_drop: [ALL]
  # Only nginx's master has these. The workers, which read the requests, run as www-data.
  cap_add: [CHOWN, DAC_OVERRIDE, KILL, NET_BIND_SERVICE, SETGID, SETUID]
