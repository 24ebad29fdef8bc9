uniform mat4 model;

in vec3 v_normal;
in vec3 v_local;
flat in vec4 v_colour;
flat in vec4 v_surface;

void main() {
    float roughness = v_surface.x, streakiness = v_surface.y;
    vec2 around = vec2(v_local.x + 0.61 * v_local.y, v_local.z + 0.3 * v_local.y);
    vec3 streaks = texture(grain, around * vec2(0.03, 0.0022 + 0.03 * step(1.4, streakiness)) + v_surface.w).rgb - 0.5;
    vec4 blots = texture(grain, around * vec2(0.017, 0.011) + 7.0 * v_surface.w) - 0.5;

    vec3 view = -normalize(v_position), light;
    // Wet, scratched steel breaks a highlight into glints.
    vec3 scratches = texture(grain, around * vec2(0.09, 0.05) + 3.0 * v_surface.w).rgb - 0.5;
    vec3 dents = 0.05 * blots.rgb + v_colour.a * smoothstep(0.6, 0.3, roughness) * (0.3 * blots.rgb + 0.35 * v_surface.w * scratches);
    vec3 normal = normalize(normalize(v_normal) + dents);
    normal *= sign(dot(normal, view) + 0.3);  // Users' meshes may be wound either way.
    float power = arriving(light);
    power /= 1.0 + 0.1 * power;  // The camera would turn down for an instrument so near.
    float lit = unshadowed();

    // Blood gathers towards the tip.
    float stain = smoothstep(0.0, 0.22, blots.a + 0.25 * blots.b + 0.55 * v_surface.z - 0.36 + 0.002 * min(v_local.z, 0.0));
    vec3 albedo = v_colour.rgb * max(1.0 + streakiness * (1.3 * streaks.b + 0.8 * blots.a), 0.1);
    albedo = mix(albedo, vec3(0.42, 0.035, 0.03) * (albedo + 0.12), 0.96 * stain);
    float metallic = v_colour.a * (1.0 - 0.5 * stain);

    // Machining and fibres draw highlights out along the instrument.
    vec3 halfway = normalize(light + view), axis = model[2].xyz;
    float facing = max(dot(normal, light), 0.0), peak = max(dot(normal, halfway), 0.0);
    float drawn = max(dot(normal, normalize(halfway - 0.75 * axis * dot(halfway, axis))), 0.0);
    float width = roughness * roughness;
    float highlight = lobe(peak, width * 0.6) * 0.4 / (width + 0.02) + (0.8 + 2.2 * fract(5.0 * v_surface.w)) * lobe(drawn, width * 0.9) + 0.1 * facing * facing;

    // Ahead of the camera is lit tissue for steel to mirror; behind it is darkness.
    vec3 mirrored = reflect(-view, normal);
    float patches = 0.75 + 1.5 * (texture(grain, mirrored.xy * 0.09 + v_surface.w).a - 0.5);
    vec3 room = surroundings * patches * (0.07 + 0.75 * smoothstep(-0.2, 0.9, dot(mirrored, forward)));
    float rim = 1.0 - max(dot(normal, view), 0.0);

    vec3 metal = albedo * (highlight * lit * power + room + 0.3 * beam.w);
    vec3 paint = albedo * ((facing * lit + beam.w) * power + 0.4 * room);
    paint += 0.05 * (1.0 - roughness * roughness) * (1.0 + streakiness * streaks.b) * highlight * lit * power + 0.25 * rim * rim * rim * room;
    pixel = vec4(exposed(mix(paint, metal, metallic)), 1.0);
}
