# byline's image with one more layer, for a model is too large for a ConfigMap or a Secret.
ARG BYLINE=byline
FROM ${BYLINE}
ARG MODEL=model.byline
COPY --chmod=0444 ${MODEL} /model.byline
