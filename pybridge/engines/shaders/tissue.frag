uniform sampler2D colours;
uniform sampler2D bumps;
uniform mat3 tint;
uniform float wetness;
uniform float matte;

in vec2 v_uv;

void main() {
    vec4 colour = texture(colours, v_uv);
    vec4 bump = texture(bumps, v_uv);
    vec3 fine = texture(grain, v_uv * 7.0).rgb - 0.5;
    vec3 light;
    float power = arriving(light);
    float lit = unshadowed();
    vec3 normal = bump.xyz * 2.0 - 1.0;
    vec3 albedo = tint * (colour.rgb * colour.rgb) * (1.0 + 0.22 * fine.b);

    // Light that scatters under the surface wraps round it, and comes out redder.
    float facing = max(dot(normal, light), 0.0);
    vec3 diffuse = (0.85 * facing + vec3(0.22, 0.12, 0.12)) * lit * bump.a + beam.w;
    float glance = dot(normalize(normal + vec3(0.32 * fine.rg, 0.0)), light);
    float gloss = wetness * colour.a * (3.0 * lobe(glance, 0.006 * wetness) + 0.06 * lobe(facing, 0.12)) * lit * bump.a;
    pixel = vec4(exposed((albedo * diffuse + gloss) * power), matte);
}
