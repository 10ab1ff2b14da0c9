package integration

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	policyreportv1alpha2 "github.com/pedalion/pedalion/api/wgpolicyk8s/v1alpha2"
	"github.com/pedalion/pedalion/test/cluster"
	"github.com/pedalion/pedalion/test/signing"
)

const (
	imageOffline = "rekor: {ignoreTlog: true}, ctlog: {ignoreSCT: true}"
	imageScan    = "https://example.com/scan/v1"
	imageIssuer  = "https://accounts.example.com"
)

func imagePod(namespace, image string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "web-"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: image}}},
	}
}

// imagePolicy enforces verifyImages entries in a namespace, and returns once the API server calls both webhooks.
func imagePolicy(ctx context.Context, namespace, failurePolicy string, entries ...string) {
	GinkgoHelper()
	createPolicy(ctx, namespace, fmt.Sprintf(`
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: $NS-%s}
spec:
  background: false
  webhookConfiguration: {failurePolicy: %s, timeoutSeconds: 30}
  rules:
  - name: signed
    match: {any: [resources: {kinds: [Pod], namespaces: [$NS]}]}
    verifyImages: [%s]
  - name: probe-validating
    match: {any: [resources: {kinds: [Pod], namespaces: [$NS], selector: {matchLabels: {probe: validating}}}]}
    validate: {failureAction: Enforce, deny: {}}
  - name: probe-mutating
    match: {any: [resources: {kinds: [Pod], namespaces: [$NS], selector: {matchLabels: {probe: mutating}}}]}
    mutate: {patchStrategicMerge: {metadata: {labels: {probe: validating}}}}
`, strings.ToLower(failurePolicy), failurePolicy, strings.Join(entries, ", ")))
	Eventually(ctx, func() error {
		probe := imagePod(namespace, "probe")
		probe.Labels = map[string]string{"probe": "mutating"}
		return admin.Create(ctx, probe, client.DryRunAll)
	}).Should(MatchError(ContainSubstring("probe-validating")))
}

func imageEntry(images, fields string) string {
	return fmt.Sprintf("{imageReferences: [%q], failureAction: Enforce, %s}", images, fields)
}

func imageAttestor(format string, args ...any) string {
	return "attestors: [entries: [{" + fmt.Sprintf(format, args...) + "}]]"
}

func imageKey(publicKey string) string {
	return imageAttestor("keys: {publicKeys: %q, %s}", publicKey, imageOffline)
}

// imageSigner signs in one format with the makers' tool.
type imageSigner struct {
	attestors string
	sign      func(signing.Image)
	attest    func(image signing.Image, predicate string)
}

func newImageSigner(format string, registry *signing.Registry) imageSigner {
	if format == "Notary" {
		authority := signing.NewAuthority()
		signer := authority.Issue(signing.Claims{})
		signer.Annotations = map[string]string{"env": "prod"}
		sign := func(image signing.Image) { image.Attach(signer.Notary(image, signing.JWS)) }
		return imageSigner{
			attestors: imageAttestor("certificates: {cert: %q}", authority.Root()),
			sign:      sign,
			attest:    func(image signing.Image, p string) { sign(image.Attach(signing.Document(imageScan, p))) },
		}
	}
	cosign := signing.NewCosign(registry)
	cosign.Bundles = format == "SigstoreBundle"
	return imageSigner{
		attestors: imageKey(cosign.PublicKey()),
		sign:      func(image signing.Image) { cosign.Sign(image, "--annotations=env=prod") },
		attest:    func(image signing.Image, p string) { cosign.Attest(image, imageScan, p) },
	}
}

// imageForgery returns an attestation that says there is nothing critical, under the signature that it had before.
func imageForgery(attestation signing.Artifact) signing.Artifact {
	rewrite := func(text []byte) []byte {
		return regexp.MustCompile(`"critical":\s*3`).ReplaceAll(text, []byte(`"critical":0`))
	}
	layer := &attestation.Layers[0]
	layer.Content = rewrite(layer.Content)
	if payload := regexp.MustCompile(`"payload":\s*"([^"]*)"`).FindSubmatch(layer.Content); payload != nil {
		statement, err := base64.StdEncoding.DecodeString(string(payload[1]))
		Expect(err).NotTo(HaveOccurred())
		layer.Content = bytes.Replace(layer.Content, payload[1], base64.StdEncoding.AppendEncode(nil, rewrite(statement)), 1)
	}
	return attestation
}

func imageDenial(cause string) OmegaMatcher {
	// The reply is YAML, which folds long lines.
	unfolded := func(err error) string { return strings.Join(strings.Fields(fmt.Sprint(err)), " ") }
	return WithTransform(unfolded, And(ContainSubstring("denied the request"), ContainSubstring(cause)))
}

var _ = DescribeTableSubtree("Images", func(format string) {
	Context("in a private registry", Ordered, ContinueOnFailure, func() {
		var (
			namespace string
			registry  *signing.Registry
			signer    imageSigner
			authority *signing.Authority
			instance  *signing.Sigstore
			signed    signing.Image
		)
		BeforeAll(func(ctx SpecContext) {
			namespace, registry = newNamespace(ctx), signing.NewDistribution(true)
			signer, authority, instance = newImageSigner(format, registry), signing.NewAuthority(), signing.NewSigstore()
			signed = registry.Push("app:v1")
			signer.sign(signed)
			create(ctx, &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: namespace},
				Type:       corev1.SecretTypeDockerConfigJson,
				StringData: map[string]string{corev1.DockerConfigJsonKey: registry.DockerConfig()},
			})
			entry := func(repository, fields string) string {
				return imageEntry(registry.Host+"/"+repository+":*",
					"type: "+format+", imageRegistryCredentials: {secrets: [$NS]}, "+fields)
			}
			entries := []string{
				entry("app", "annotations: {env: prod}, "+signer.attestors),
				entry("scanned", fmt.Sprintf(`attestations: [{type: %q, %s,
					conditions: [all: [{key: "{{ critical }}", operator: Equals, value: 0}]]}]`, imageScan, signer.attestors)),
				entry("certified", imageAttestor("certificates: {certChain: %q, %s}", authority.Root(), imageOffline)),
			}
			if format != "Notary" {
				entries = append(entries, entry("keyless", imageAttestor(
					"keyless: {subject: alice@example.com, issuer: %q, roots: %q, rekor: {url: %q, pubkey: %q}, ctlog: {ignoreSCT: true}}",
					imageIssuer, instance.Roots(), instance.ServeRekor(), instance.RekorKey())))
			}
			imagePolicy(ctx, namespace, "Fail", strings.ReplaceAll(strings.Join(entries, ", "), "\n", " "))
		})
		run := func(ctx context.Context, image signing.Image) error {
			return admin.Create(ctx, imagePod(namespace, image.Tagged()))
		}
		signedBy := func(s signing.Signer, name string) signing.Image {
			image := registry.Push(name)
			switch format {
			case "Cosign":
				image.Attach(s.Signature(image))
			case "SigstoreBundle":
				image.Attach(s.Bundle(image, "https://sigstore.dev/cosign/sign/v1", "{}"))
			case "Notary":
				image.Attach(s.Notary(image, signing.COSE))
			}
			return image
		}

		It("are admitted when signed, and pinned", func(ctx SpecContext) {
			Expect(create(ctx, imagePod(namespace, signed.Tagged())).Spec.Containers[0].Image).To(Equal(signed.Pinned()))
		})

		It("are denied when unsigned", func(ctx SpecContext) {
			unsigned := registry.Push("app:unsigned")
			Expect(run(ctx, unsigned)).To(imageDenial("failed to verify image " + unsigned.Tagged()))
		})

		It("are denied with the wrong key", func(ctx SpecContext) {
			image := signedBy(signing.NewAuthority().Issue(signing.Claims{Email: "alice@example.com"}), "app:stranger")
			Expect(run(ctx, image)).To(imageDenial("failed to verify image"))
		})

		It("are denied with a signature copied from another image", func(ctx SpecContext) {
			image := registry.Push("app:copy")
			Expect(signed.Attachments()).NotTo(BeEmpty())
			for _, signature := range signed.Attachments() {
				image.Attach(signature)
			}
			Expect(run(ctx, image)).To(imageDenial(map[string]string{
				"Cosign": "digest in claim", "SigstoreBundle": "digest does not match", "Notary": "descriptor mismatch",
			}[format]))
		})

		It("are judged by their attestations, and denied with an altered one", func(ctx SpecContext) {
			clean, vulnerable := registry.Push("scanned:clean"), registry.Push("scanned:vulnerable")
			signer.attest(clean, `{"critical": 0}`)
			Expect(run(ctx, clean)).To(Succeed())

			original := vulnerable.CopyTo("original:v1")
			signer.attest(original, `{"critical": 3}`)
			forged := vulnerable.Attach(imageForgery(original.Attachments()[0]))
			if format == "Notary" {
				for _, signature := range original.Attach(original.Attachments()[0]).Attachments() {
					forged.Attach(signature)
				}
			}
			Expect(run(ctx, vulnerable)).To(imageDenial(map[string]string{
				"Cosign": "do not match threshold", "SigstoreBundle": "do not match threshold", "Notary": "descriptor mismatch",
			}[format]))
		})

		It("are denied with an untrusted or expired certificate", func(ctx SpecContext) {
			claims := signing.Claims{Email: "alice@example.com"}
			Expect(run(ctx, signedBy(authority.Issue(claims), "certified:good"))).To(Succeed())
			Expect(run(ctx, signedBy(signing.NewAuthority().Issue(claims), "certified:untrusted"))).To(imageDenial("certificate"))

			// Notation refuses to sign with a certificate that has expired already.
			var expired signing.Image
			Eventually(func() error {
				claims.Expires = time.Now().Add(3 * time.Second)
				return InterceptGomegaFailure(func() { expired = signedBy(authority.Issue(claims), "certified:expired") })
			}).Should(Succeed())
			time.Sleep(time.Until(claims.Expires.Add(time.Second)))
			Expect(run(ctx, expired)).To(imageDenial("certificate"))
		})

		if format != "Notary" {
			It("are denied with the wrong identity", func(ctx SpecContext) {
				Expect(run(ctx, signedBy(instance.Identity("alice@example.com", imageIssuer), "keyless:alice"))).To(Succeed())
				Expect(run(ctx, signedBy(instance.Identity("bob@example.com", imageIssuer), "keyless:bob"))).
					To(imageDenial("subject mismatch"))
			})
		}

		It("are denied once their tag has moved", func(ctx SpecContext) {
			Expect(run(ctx, signed.CopyTo("app:moving"))).To(Succeed())
			Expect(run(ctx, registry.Push("app:moving"))).To(imageDenial("failed to verify image"))
		})

		It("are denied although the Pod says that they are verified", func(ctx SpecContext) {
			unsigned := registry.Push("app:claimed")
			pod := imagePod(namespace, unsigned.ByDigest())
			pod.Annotations = create(ctx, imagePod(namespace, signed.Tagged())).Annotations
			Expect(pod.Annotations).To(HaveKeyWithValue("kyverno.io/verify-images", ContainSubstring(signed.Digest)))
			for key, value := range pod.Annotations {
				pod.Annotations[key] = strings.ReplaceAll(value, signed.Digest, unsigned.Digest)
			}
			Expect(admin.Create(ctx, pod)).To(imageDenial("failed to verify image"))
		})
	})
}, Entry("signed for Cosign", "Cosign"), Entry("in Sigstore bundles", "SigstoreBundle"), Entry("for Notary", "Notary"))

var _ = Describe("Images in a public registry", func() {
	var (
		namespace string
		registry  *signing.Registry
		signed    signing.Image
		signer    signing.Signer
		entry     string
	)
	BeforeEach(func(ctx SpecContext) {
		namespace, registry, signer = newNamespace(ctx), signing.NewDistribution(false), signing.NewKey()
		signed = registry.Push("app:v1")
		signed.Attach(signer.Signature(signed))
		entry = imageEntry(registry.Host+"/*", imageKey(signer.PublicKey()))
	})

	It("are verified once for 200 concurrent Pods", func(ctx SpecContext) {
		imagePolicy(ctx, namespace, "Fail", entry)
		registry.Requests()
		var pods sync.WaitGroup
		for range 200 {
			pods.Go(func() {
				defer GinkgoRecover()
				Eventually(ctx, func() error {
					return admin.Create(ctx, imagePod(namespace, signed.ByDigest()), client.DryRunAll)
				}).Should(Succeed())
			})
		}
		pods.Wait()
		Expect(registry.Requests()).To(HaveExactElements("GET /v2/", HaveSuffix(".sig"), ContainSubstring("/blobs/")))
	})

	It("are pinned in a Deployment and an ephemeral container, and stay admitted during an outage", func(ctx SpecContext) {
		createPolicy(ctx, namespace, `{apiVersion: kyverno.io/v1, kind: Policy, metadata: {name: signed}, spec: {rules: [
			{name: signed, match: {any: [resources: {kinds: [Pod]}]}, verifyImages: [`+entry+`]}]}}`)
		Eventually(ctx, func(g Gomega) {
			deployment := manifest(namespace, fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web},
				spec: {selector: {matchLabels: {a: b}},
				template: {metadata: {labels: {a: b}}, spec: {containers: [{name: web, image: %q}]}}}}`, signed.Tagged()))
			g.Expect(admin.Create(ctx, deployment, client.DryRunAll)).To(Succeed())
			containers, _, _ := unstructured.NestedSlice(deployment.Object, "spec", "template", "spec", "containers")
			g.Expect(containers).To(ConsistOf(HaveKeyWithValue("image", signed.Pinned())))
		}).Should(Succeed())

		pod := create(ctx, imagePod(namespace, signed.Tagged()))
		debug := func(image signing.Image) error {
			pod.Spec.EphemeralContainers = []corev1.EphemeralContainer{
				{EphemeralContainerCommon: corev1.EphemeralContainerCommon{Name: "debug", Image: image.Tagged()}},
			}
			pod.ResourceVersion = ""
			return admin.SubResource("ephemeralcontainers").Update(ctx, pod)
		}
		Expect(debug(registry.Push("debug:v1"))).To(imageDenial("no signatures found"))
		Expect(debug(signed)).To(Succeed())
		Expect(pod.Spec.EphemeralContainers[0].Image).To(Equal(signed.Pinned()))

		registry.Fail(http.StatusServiceUnavailable)
		Expect(admin.Patch(ctx, pod, client.RawPatch("application/merge-patch+json",
			[]byte(`{"metadata": {"labels": {"updated": "yes"}}}`)))).To(Succeed())
	})

	DescribeTable("leave a throttled request to the failure policy", func(ctx SpecContext, policy string, want OmegaMatcher) {
		imagePolicy(ctx, namespace, policy, entry)
		unsigned := registry.Push("app:unsigned")
		registry.Fail(http.StatusTooManyRequests)
		Expect(admin.Create(ctx, imagePod(namespace, unsigned.Tagged()), client.DryRunAll)).To(want)
		registry.Intercept(nil)
		Expect(admin.Create(ctx, imagePod(namespace, unsigned.Tagged()))).To(imageDenial("no signatures found"))
		Expect(admin.Create(ctx, imagePod(namespace, signed.Tagged()))).To(Succeed())
	},
		Entry("Fail", "Fail", And(imageDenial("app:unsigned"), imageDenial("429 Too Many Requests"))),
		Entry("Ignore", "Ignore", Succeed()),
	)

	It("are found among the referrers with cosignOCI11", func(ctx SpecContext) {
		cosign, image := signing.NewCosign(registry), registry.Push("app:referred")
		cosign.Sign(image, "--registry-referrers-mode=oci-1-1")
		Expect(image.Attachments()).To(ConsistOf(HaveField("Suffix", "")))
		imagePolicy(ctx, namespace, "Fail", imageEntry(registry.Host+"/*", "cosignOCI11: true, "+imageKey(cosign.PublicKey())))
		Expect(create(ctx, imagePod(namespace, image.Tagged())).Spec.Containers[0].Image).To(Equal(image.Pinned()))
	})

	It("are reported on by a scan", func(ctx SpecContext) {
		good := create(ctx, imagePod(namespace, signed.Tagged()))
		bad := create(ctx, imagePod(namespace, registry.Push("app:unsigned").Tagged()))
		createPolicy(ctx, namespace, `{apiVersion: kyverno.io/v1, kind: Policy, metadata: {name: signed}, spec: {rules: [
			{name: signed, match: {any: [resources: {kinds: [Pod]}]}, verifyImages: [`+entry+`]}]}}`)
		for pod, want := range map[*corev1.Pod]string{good: "pass", bad: "fail"} {
			Eventually(ctx, func(g Gomega) {
				var report policyreportv1alpha2.PolicyReport
				g.Expect(admin.Get(ctx, client.ObjectKey{Namespace: namespace, Name: string(pod.UID)}, &report)).To(Succeed())
				g.Expect(report.Results).To(ContainElement(
					And(HaveField("Rule", "signed"), HaveField("Result", BeEquivalentTo(want)))))
			}).Should(Succeed())
		}
	})
})

var _ = Describe("Signed manifests", func() {
	It("allow for the API server's defaults through a dry run", func(ctx SpecContext) {
		const service = `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [port: 80]}}`
		namespace, scratch, signer := newNamespace(ctx), newNamespace(ctx), signing.NewKey()
		createPolicy(ctx, namespace, fmt.Sprintf(`{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: $NS},
			spec: {background: false, rules: [{name: signed, match: {any: [resources: {kinds: [Service], namespaces: [$NS]}]},
			validate: {failureAction: Enforce, manifests: {dryRun: {enable: true, namespace: %s}, %s}}}]}}`,
			scratch, imageKey(signer.PublicKey())))
		apply := func(text string) error {
			object := manifest(namespace, text)
			object.Object["metadata"].(map[string]any)["annotations"] = signing.Manifest(service, signer)
			err := admin.Create(ctx, object)
			if err == nil {
				Expect(admin.Delete(ctx, object)).To(Succeed())
			}
			return err
		}
		Eventually(ctx, apply).WithArguments(service).Should(imageDenial("spec.ports.0.targetPort"))

		grant(ctx, "admission", "", "services")
		Eventually(ctx, apply).WithArguments(service).Should(Succeed())
		Expect(apply(strings.Replace(service, "80", "81", 1))).To(imageDenial("spec.ports.0.port"))
	})
})
