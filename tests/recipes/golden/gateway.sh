docker run --init --name imgkit-gateway \
  --label imgkit.recipe=gateway \
  --label imgkit.url=http://127.0.0.1:8000 \
  -p 127.0.0.1:8000:8000 \
  --read-only \
  --cap-add CHOWN \
  --cap-add DAC_OVERRIDE \
  --cap-add KILL \
  --cap-add NET_BIND_SERVICE \
  --cap-add SETGID \
  --cap-add SETUID \
  --security-opt no-new-privileges \
  --log-opt max-size=50m \
  --log-opt max-file=5 \
  --cap-drop ALL \
  -e IMGKIT_HOST=0.0.0.0 \
  -e IMGKIT_PORT=8000 \
  --entrypoint /opt/imgkit/gateway/start.sh \
  imgkit/gateway:FINGERPRINT
