# Has the API server answer 500 to one operation on one kind, by a webhook that nothing serves.
refuse() {
  kubectl create -f - <<END && sleep 2
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: { name: refuse }
webhooks:
  - name: refuse.tfconform.invalid
    clientConfig: { url: "https://127.0.0.1:1/" }
    rules: [{ operations: [$1], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"] }]
    matchConditions: [{ name: kind, expression: "request.kind.kind == '$2'" }]
    sideEffects: None
    admissionReviewVersions: [v1]
END
}
allow() { kubectl delete validatingwebhookconfiguration refuse && sleep 2; }