# KuaiRand's short-video impressions, with the user's and the video's columns joined in. Only what is
# known before the outcome is a feature. For a rare label: --set data.label=is_like
name: kuairand
data:
  label: is_click
features:
  # The request, and who makes it
  - {name: tab, type: id, context: true}
  - {name: hour, type: id, context: true}
  - {name: user_id, type: id, context: true}
  - {name: user_active_degree, type: id, context: true}
  - {name: onehot_feat0, type: id, context: true}
  - {name: onehot_feat1, type: id, context: true}
  - {name: onehot_feat3, type: id, context: true}
  - {name: follow_user_num, type: number, context: true}
  - {name: fans_user_num, type: number, context: true}
  - {name: register_days, type: number, context: true}
  # The video
  - {name: video_id, type: id}
  - {name: author_id, type: id}
  - {name: tag, type: ids}
  - {name: duration_ms, type: number}
  - {name: upload_type, type: id}
  - {name: music_type, type: id}
model:
  type: deepfm
