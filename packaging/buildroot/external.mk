include $(BR2_EXTERNAL_PERCH_PATH)/package/perch/perch.mk
